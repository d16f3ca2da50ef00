from routing.calls import Json


class ApiError(Exception):
    def __init__(self, status: int, description: str, **parameters: int) -> None:
        super().__init__(description)
        self.status = status
        self.envelope: Json = {"ok": False, "error_code": status, "description": description}
        if parameters:
            self.envelope["parameters"] = parameters

    @classmethod
    def flood(cls, seconds: int) -> "ApiError":
        return cls(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)


def bad_request(description: str, **parameters: int) -> ApiError:
    return ApiError(400, f"Bad Request: {description}", **parameters)
