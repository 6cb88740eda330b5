"""Encodes a table with MLServer's codecs, posts it, and decodes the reply with them too."""

import pickle
import sys
import urllib.request
from pathlib import Path

import pandas as pd
from mlserver.codecs import NumpyCodec, PandasCodec, StringCodec
from mlserver.types import InferenceResponse

file = Path(sys.argv[1])
url, headers, columns = pickle.loads(file.read_bytes())
table = pd.DataFrame(columns).astype({"plan": object, "churn": object})  # the codec predates str
body = PandasCodec.encode_request(table, use_bytes=False).model_dump_json()
with urllib.request.urlopen(urllib.request.Request(url, body.encode(), headers)) as reply:
    labels, chances = InferenceResponse.model_validate_json(reply.read()).outputs
answer = StringCodec.decode_output(labels), NumpyCodec.decode_output(chances).tolist()
file.write_bytes(pickle.dumps(answer))
