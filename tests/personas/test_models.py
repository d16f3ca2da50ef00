import os
from http.server import BaseHTTPRequestHandler

import pytest

from bridge.personas.models import open_model
from bridge.personas.settings import ModelSettings
from bridge.personas.transcript import Entry, Prompt
from bridge.sandbox.scripted_model import ScriptedModel


@pytest.mark.parametrize(("api", "module"), [("openai", "openai_chat"), ("anthropic", "anthropic_messages")])
def test_a_vendors_variables_go_to_its_own_address_only(api, module, monkeypatch, tmp_path):
    vendor, heard, respond = api.upper(), [], BaseHTTPRequestHandler.send_response
    for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"{vendor}_{name}", "private")
    monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "X-Gateway: private\nAuthorization: Bearer private")
    monkeypatch.setattr(
        BaseHTTPRequestHandler,
        "send_response",
        lambda self, status: heard.append(self.headers) or respond(self, status),
    )
    with ScriptedModel() as server:
        settings, prompt = ModelSettings("m", api, server.url), Prompt("system", (Entry("user", "hi"),), 16)
        open_model(settings, tmp_path).answer(prompt)
        monkeypatch.setattr(f"bridge.personas.models.{module}.{vendor}_URL", server.url)
        open_model(settings, tmp_path).answer(prompt)
    assert "private" not in str(heard[0])
    assert heard[1]["X-Gateway"] == os.environ[f"{vendor}_API_KEY"] == "private"
