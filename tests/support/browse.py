"""browse.py PAGE [EXPRESSION...]: opens a page in headless Chromium, as wide as a laptop.

Prints JSON: the `errors` of its console, its `requests` for anything but itself, and the `values`
of the JavaScript expressions. Chromium is driven through a pipe, and no name resolves.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# Plots are drawn as they come near the window, so this visits the whole page.
SCROLL = """(async () => {
  const frame = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
  for (let y = 0; y < document.body.scrollHeight; y += 1500) { scrollTo(0, y); await frame(); }
  scrollTo(0, 0);
  await frame();
})()"""


class Browser:
    def __init__(self, profile):
        commands, self.commands = os.pipe()
        answers, to_answers = os.pipe()

        def connect():
            # Chromium takes its pipes as descriptors 3 and 4, which these may be in another order.
            for number, copy in enumerate([os.dup(commands), os.dup(to_answers)], 3):
                os.dup2(copy, number)

        # Its sandbox cannot start as root, or in most containers.
        flags = """--headless --no-sandbox --disable-gpu --disable-dev-shm-usage
            --remote-debugging-pipe --disable-background-networking --disable-component-update"""
        self.process = subprocess.Popen(
            [
                "chromium",
                *flags.split(),
                "--host-resolver-rules=MAP * ~NOTFOUND",
                f"--user-data-dir={profile}",
            ],
            preexec_fn=connect,
            close_fds=False,
            stdout=sys.stderr,
        )
        os.close(commands)
        os.close(to_answers)
        self.answers = answers
        self.pending = b""
        self.events = []
        self.calls = 0
        self.session = {}

    def receive(self):
        while b"\0" not in self.pending:
            piece = os.read(self.answers, 1 << 20)
            if not piece:
                raise SystemExit("Chromium has ended")
            self.pending += piece
        text, self.pending = self.pending.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **parameters):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": parameters, **self.session}
        os.write(self.commands, json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        if "error" in message or "exceptionDetails" in message["result"]:
            raise SystemExit(f"{request}: {message}")
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def evaluate(self, expression):
        answer = self.call(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )
        return answer["result"].get("value")

    def open(self, url):
        target = self.call("Target.createTarget", url="about:blank")
        attached = self.call("Target.attachToTarget", flatten=True, **target)
        self.session = {"sessionId": attached["sessionId"]}
        size = {"width": 1366, "height": 768, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Page.navigate", url=url)
        while self.evaluate("location.protocol + document.readyState") != "file:complete":
            pass
        self.evaluate(SCROLL)

    def close(self):
        self.session = {}
        self.call("Browser.close")
        self.process.wait()


def main():
    url = Path(sys.argv[1]).resolve().as_uri()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(profile)
        try:
            browser.open(url)
            values = [browser.evaluate(expression) for expression in sys.argv[2:]]
        finally:
            browser.close()
    errors = [
        *browser.seen("Runtime.exceptionThrown"),
        *browser.seen("Runtime.consoleAPICalled"),
        *browser.seen("Log.entryAdded"),
    ]
    urls = [each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")]
    requests = [each for each in urls if each != url and not each.startswith("data:")]
    print(json.dumps({"errors": errors, "requests": requests, "values": values}))


if __name__ == "__main__":
    main()
