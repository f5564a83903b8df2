"""Run by XProf's Python: its web application with no socket. Each line in is a request, and each line out a reply.

Usage: real_xprof.py LOGDIR. XProf writes its caches there.
"""

import base64
import gzip
import json
import os
import sys

from werkzeug.test import Client
from xprof.profile_plugin import ProfilePlugin
from xprof.standalone.base_plugin import TBContext
from xprof.standalone.plugin_event_multiplexer import DataProvider

replies = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # XProf prints too
logdir = sys.argv[1]
routes = ProfilePlugin(TBContext(logdir, DataProvider(logdir), TBContext.Flags(False))).get_plugin_apps()
for line in sys.stdin:
    method, route, parameters = json.loads(line)
    reply = Client(routes[f"/{route}"]).open(f"/{route}", method=method, query_string=parameters)
    body = base64.b64encode(gzip.decompress(reply.data)).decode()
    print(json.dumps([reply.status_code, dict(reply.headers), body]), file=replies, flush=True)
