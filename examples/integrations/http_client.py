"""Ask a running `tallyhop serve --docs examples/fleet`, and print the steps as they come.

python examples/integrations/http_client.py http://127.0.0.1:8000
"""

import json
import sys
from urllib.request import Request, urlopen

request = Request(
    f"{sys.argv[1]}/v1/ask",
    json.dumps({"question": "Break the suppliers down by country"}).encode(),
    {"Content-Type": "application/json", "Accept": "text/event-stream"},
)
with urlopen(request) as events:
    for line in events:
        if line.startswith(b"data: "):
            data = json.loads(line.removeprefix(b"data: "))
            print(data.get("text") or data)
