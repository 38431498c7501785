"""Start and stop nginx, MinIO, Dask and HDFS, on loopback alone. Nothing here needs pytest."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from dataprep.download.stores import connect  # A bare HDFS client would hang later forks.
from tests.support import TOOLS

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
JAVA = shutil.which("java")
MINIO = TOOLS / "minio/bin/minio"
HADOOP = TOOLS / "hadoop"


@dataclass
class Site:
    """A folder served over HTTP. `url` has no final slash."""

    folder: Path
    url: str
    requests: list = field(default_factory=list)

    def put(self, name, data):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(data)
        return f"{self.url}/{name}"


@dataclass
class Folder:
    """A bucket or folder in a store. `url` has no final slash."""

    url: str

    @classmethod
    def new(cls, prefix):
        folder = cls(f"{prefix}test-{uuid.uuid4().hex}")
        store, path = connect(folder.url)
        store.mkdir(path)
        return folder

    def put(self, name, data):
        store, path = connect(f"{self.url}/{name}")
        with store.open(path, "wb") as file:
            file.write(data)
        return f"{self.url}/{name}"


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [one.getsockname()[1] for one in sockets]


@contextmanager
def _running(command, ready, environment=None):
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        try:
            deadline = time.monotonic() + 120
            while not _succeeds(ready):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(
                        f"{command[0]} did not start:\n{log.read().decode()[-4000:]}"
                    )
                time.sleep(0.05)
            yield
        finally:
            process.kill()
            process.wait()


def _succeeds(check):
    with suppress(OSError):
        return check()


def _listens(port):
    with socket.create_connection(("127.0.0.1", port)):
        return True


def _get(port, path):
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}", timeout=9) as reply:
        return reply.read() or True


@contextmanager
def running_nginx(folder, directives=""):
    """Serve `folder`. `directives` go into the server block, such as `limit_rate 20m;`."""
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory() as work:
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        Path(work, "nginx.conf").write_text(f"""
            daemon off; master_process off; pid {work}/pid;
            events {{}}
            http {{
                access_log off; sendfile on; default_type application/octet-stream;
                {" ".join(f"{kind}_temp_path {work};" for kind in kinds)}
                server {{ listen 127.0.0.1:{port}; root "{Path(folder).absolute()}"; {directives} }}
            }}""")
        command = [NGINX, "-e", "stderr", "-p", work, "-c", f"{work}/nginx.conf"]
        with _running(command, lambda: _listens(port)):
            yield Site(Path(folder), f"http://127.0.0.1:{port}")


@contextmanager
def running_minio():
    """Yield the environment that leads an S3 client to this server and nowhere else."""
    (port,) = free_ports(1)
    user, password = "test-user", "test-password"
    with tempfile.TemporaryDirectory() as work:
        environment = {
            "HOME": work,
            "PATH": os.defpath,
            "MINIO_ROOT_USER": user,
            "MINIO_ROOT_PASSWORD": password,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        }
        command = [MINIO, "server", "--address", f"127.0.0.1:{port}", f"{work}/data"]
        with _running(command, lambda: _get(port, "/minio/health/cluster"), environment):
            yield {
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
                "AWS_ACCESS_KEY_ID": user,
                "AWS_SECRET_ACCESS_KEY": password,
                "AWS_DEFAULT_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
                "AWS_CONFIG_FILE": os.devnull,
            }


class DaskCluster:
    """A scheduler, at first without workers. `stack` stops them all."""

    def __init__(self, stack):
        port, web = free_ports(2)
        self._stack, self.address = stack, f"tcp://127.0.0.1:{port}"
        self._start(f"scheduler --port {port} --dashboard-address 127.0.0.1:{web}")
        self._connect().close()

    def add_workers(self, count):
        """Their processes, once they have joined."""
        command = f"worker {self.address} --dashboard-address 127.0.0.1:0 --no-nanny --nthreads 1"
        with self._connect() as client:
            total = len(client.nthreads()) + count
            workers = [self._start(command) for _ in range(count)]
            client.wait_for_workers(total, timeout=120)
        return workers

    def _connect(self):
        from distributed import Client

        return Client(self.address, timeout=120, set_as_default=False)

    def _start(self, command):
        words = f"-m dask {command} --host 127.0.0.1 --no-dashboard".split()
        process = self._stack.enter_context(subprocess.Popen([sys.executable, *words], cwd="/"))
        self._stack.callback(process.kill)
        return process


@contextmanager
def running_dask():
    with ExitStack() as stack:
        yield DaskCluster(stack)


@contextmanager
def running_hdfs():
    """Yield the URL of a NameNode with one DataNode."""
    rpc, web, data, data_web, data_rpc = free_ports(5)
    with tempfile.TemporaryDirectory() as work:
        settings = {
            "fs.defaultFS": f"hdfs://127.0.0.1:{rpc}",
            "hadoop.tmp.dir": work,
            "dfs.replication": 1,
            "dfs.permissions.enabled": "false",
            "dfs.namenode.http-address": f"127.0.0.1:{web}",
            "dfs.namenode.datanode.registration.ip-hostname-check": "false",
            "dfs.datanode.hostname": "127.0.0.1",
            "dfs.datanode.address": f"127.0.0.1:{data}",
            "dfs.datanode.http.address": f"127.0.0.1:{data_web}",
            "dfs.datanode.ipc.address": f"127.0.0.1:{data_rpc}",
        }
        properties = "".join(
            f"<property><name>{name}</name><value>{value}</value></property>"
            for name, value in settings.items()
        )
        for name in ("core-site.xml", "hdfs-site.xml"):
            Path(work, name).write_text(f"<configuration>{properties}</configuration>")
        Path(work, "log4j.properties").write_text(
            "log4j.rootLogger=WARN,out\nlog4j.appender.out=org.apache.log4j.ConsoleAppender\n"
            "log4j.appender.out.layout=org.apache.log4j.SimpleLayout\n"
        )
        for name in ("hdfs", "datanode", "static"):  # The jars come without their web pages.
            Path(work, "webapps", name).mkdir(parents=True)
        debian = ("jersey1-core", "jersey1-server", "jersey1-servlet", "jsr311-api", "asm")
        jars = [work, *(f"/usr/share/java/{name}.jar" for name in debian), f"{HADOOP}/*"]
        java = [JAVA, "-Xmx256m", "-XX:TieredStopAtLevel=1", f"-Djava.io.tmpdir={work}"]
        java += ["-Djava.net.preferIPv4Stack=true", "-cp", ":".join(jars)]
        name_node = [*java, "org.apache.hadoop.hdfs.server.namenode.NameNode"]
        data_node = [*java, "org.apache.hadoop.hdfs.server.datanode.DataNode"]

        def has_storage():
            state = _get(web, "/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState")
            return b'"NumLiveDataNodes" : 1' in state and b'"CapacityTotal" : 0' not in state

        subprocess.run([*name_node, "-format", "-force"], check=True, capture_output=True)
        with _running(name_node, lambda: _listens(rpc)), _running(data_node, has_storage):
            yield settings["fs.defaultFS"]
