"""A client of a running server, with an administrator's token and browser session."""

import json
import re

import httpx


class Client(httpx.Client):
    def __init__(self, address, token, password):
        super().__init__(base_url=address, trust_env=False, follow_redirects=True, timeout=120)
        self.address, self.token = address, token
        self.get("/sign-in/")
        self.submit("/sign-in/", {"name": "administrator", "password": password})

    @property
    def csrf_header(self):
        return {"X-CSRFToken": self.cookies["loopcraft_csrf"]}

    def call(self, path, body=None, method=None, headers=None):
        """Send a request with the token, and return the response. A body makes it a POST."""
        response = self.request(
            method or ("GET" if body is None else "POST"),
            path,
            json=body,
            headers={"Authorization": f"Bearer {self.token}", **(headers or {})},
        )
        assert response.is_success, (path, response.text)
        return response

    def api(self, path, body=None, method=None, headers=None):
        """Return the REST API's answer, without the server's address."""
        text = self.call(f"/api/v1{path}", body, method, headers).text
        return json.loads(text.replace(self.address, "") or "null")

    def submit(self, path, form, headers=None):
        response = self.post(path, data=form, headers=self.csrf_header | (headers or {}))
        assert response.is_success, (path, response.text)
        return response

    def open_every_page(self):
        """Follow every link and grid row from the list of loops, and return the paths opened."""
        found = ["/loops/"]
        for path in found:
            page = self.get(path)
            assert page.status_code == 200 and "sign-in" not in page.url.path, path
            panels = re.findall(r'data-number="\d+" data-url="([^"]*)', page.text)
            links = dict.fromkeys([*re.findall(r'<a [^>]*href="(/[^"?#]*)', page.text), *panels])
            found += [link for link in links if link not in [*found, "/sign-in/"]]
        return found
