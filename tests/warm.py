"""A `python -m` that starts at once, by forking a process that has already imported the large libraries.

The tests run well over a hundred stages, and importing is most of a tiny stage's time. None of our own code is
imported ahead, so each stage still loads that from its own project. `python warm.py SOCKET` serves.
"""

import json
import os
import socket
import sys

CLIENT = """#!{python} -IS
import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect({address!r})
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(json.dumps([sys.argv[2:], os.getcwd(), dict(os.environ)]).encode() + b"\\n")
    sys.exit(int(server.recv(8) or 1))
"""


def run_module(connection):
    import runpy
    import traceback

    for target, source in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(source, target)
    sys.argv, folder, environment = json.loads(connection.makefile().readline())
    os.chdir(folder)
    os.environ.update(environment)
    sys.path[0], code = folder, 0
    try:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    except SystemExit as end:
        code = end.code or 0
    except BaseException:
        code = traceback.format_exc()
    if isinstance(code, str):
        print(code, file=sys.stderr)
    sys.stdout.flush()
    connection.sendall(b"1" if code else b"0")
    os._exit(0)


if __name__ == "__main__":
    import gc

    import lightgbm  # noqa: F401
    import matplotlib.figure  # noqa: F401
    import numba
    import sentence_transformers  # noqa: F401
    import sklearn.manifold  # noqa: F401
    from transformers import BertModel, Qwen3ForCausalLM  # noqa: F401
    from trl import GRPOTrainer, SFTTrainer  # noqa: F401

    numba.njit(lambda: 0)()
    gc.freeze()
    with socket.create_server(sys.argv[1], family=socket.AF_UNIX) as listener:
        print("ready", flush=True)
        while True:
            with listener.accept()[0] as connection:
                if not os.fork():
                    run_module(connection)
