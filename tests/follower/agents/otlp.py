"""OpenTelemetry's JSON for log events."""

KINDS = {str: "stringValue", int: "intValue", float: "doubleValue"}


def record(name, at, **attributes):
    named = {"event.name": name, **attributes}
    return {
        "observedTimeUnixNano": str(int(at * 1e9)),
        "attributes": [{"key": key, "value": {KINDS[type(value)]: value}} for key, value in named.items()],
    }


def export(*records):
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}
