"""A real FTP server in this process."""

import threading
from contextlib import contextmanager

from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from tests.support.servers.programs import Site


@contextmanager
def serving_ftp(folder):
    """Anyone may read, and so may `me` with the password `hunter2@`. Commands go in `.requests`."""

    class Handler(FTPHandler):
        authorizer = DummyAuthorizer()
        auth_failed_timeout = 0
        # Like vsftpd, the commonest server, it lists folders only as `ls -l` does.
        proto_cmds = {name: how for name, how in FTPHandler.proto_cmds.items() if name[:3] != "MLS"}

        def pre_process_command(self, line, command, argument):
            site.requests.append(line)
            super().pre_process_command(line, command, argument)

    def serve():
        while not done.is_set():
            server.ioloop.loop(0.01, blocking=False)
        server.close_all()

    Handler.authorizer.add_anonymous(str(folder))
    Handler.authorizer.add_user("me", "hunter2@", str(folder))
    server, done = FTPServer(("127.0.0.1", 0), Handler, IOLoop()), threading.Event()
    site = Site(folder, f"ftp://127.0.0.1:{server.address[1]}")
    site.handler = Handler
    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield site
    finally:
        done.set()
        thread.join()
