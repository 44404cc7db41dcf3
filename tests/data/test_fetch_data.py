"""tools/fetch-data, against a server on this machine."""

import gzip
import hashlib
import http.server
import signal
import subprocess
import threading

import pytest

from support.program import SOURCE, environment, schatten_json

TABLE, CORPUS = b"1,0\n1,1\n", b"7 1:2 3:1\n7 2:4\n"


class Mirror(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        if self.path not in server.files:
            return self.send_error(404)
        content = server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content) + server.withheld))
        self.end_headers()
        self.wfile.write(content)
        server.has_sent.set()
        server.may_finish.wait()

    def log_message(self, *arguments):
        pass


class Fetcher:
    def __init__(self, folder, server):
        self.server, self.home = server, folder / "home"
        self.address = f"http://127.0.0.1:{server.server_port}"
        self.list = folder / "list.txt"
        self.list.write_text(f"bits/table.gz md5:{hashlib.md5(TABLE).hexdigest()} {self.address}/bits\n"
                             f"words/train.feat tokens:7 {self.address}/words\n")

    def start(self, *arguments, listed=True):
        env = environment({"XDG_DATA_HOME": self.home, "no_proxy": "*", "SCHATTEN_MIRROR": self.address})
        command = [SOURCE / "tools/fetch-data", *(["--list", self.list] if listed else []), *arguments]
        return subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)

    def run(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        messages = process.communicate(timeout=60)[1]
        assert process.returncode == status, messages
        return messages

    def files(self):
        return sorted(path.name for path in self.home.rglob("*") if path.is_file())


@pytest.fixture
def fetcher(tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files = {"/bits/table.gz": gzip.compress(TABLE), "/words/train.feat": CORPUS}
        server.asked, server.withheld = [], 0
        server.has_sent, server.may_finish = threading.Event(), threading.Event()
        server.may_finish.set()
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield Fetcher(tmp_path, server)
        server.may_finish.set()
        server.shutdown()


def test_files_land_where_the_program_looks_and_are_fetched_once(fetcher):
    fetcher.run("bits")
    assert schatten_json("data", "bits/table.gz", env={"XDG_DATA_HOME": fetcher.home})["sum"] == 3
    fetcher.run()
    assert fetcher.files() == ["table.gz", "train.feat"]
    assert fetcher.server.asked == ["/bits/table.gz", "/words/train.feat"]


@pytest.mark.parametrize("path, content", [("/bits/table.gz", gzip.compress(TABLE + b"0,0\n")),
                                           ("/bits/table.gz", gzip.compress(TABLE)[:-4]),
                                           ("/words/train.feat", b"7 1:2\n")], ids=range(3))
def test_wrong_content_is_not_kept_and_the_rest_is_fetched(fetcher, path, content):
    fetcher.server.files[path] = content
    assert "checksum" in fetcher.run(status=1)
    assert fetcher.files() == ["train.feat" if "table" in path else "table.gz"]


def test_a_broken_transfer_leaves_nothing(fetcher):
    fetcher.server.withheld = 5
    assert "cannot download" in fetcher.run(status=1)
    assert fetcher.files() == []


def test_an_interruption_leaves_nothing(fetcher):
    fetcher.server.withheld = 5
    fetcher.server.may_finish.clear()
    process = fetcher.start()
    assert fetcher.server.has_sent.wait(60) and len(fetcher.files()) == 1
    process.terminate()
    assert process.wait(60) == 128 + signal.SIGTERM
    assert fetcher.files() == []


def test_a_different_file_of_the_user_is_kept(fetcher):
    own = fetcher.home / "schatten/words/train.feat"
    own.parent.mkdir(parents=True)
    own.write_text("mine")
    assert "move it away" in fetcher.run("words", status=1)
    assert own.read_text() == "mine"


def test_the_published_sets(fetcher):
    fetcher.run(listed=False, status=1)
    assert len(set(fetcher.server.asked)) == 10 and "/20news/vocab.new" in fetcher.server.asked
    assert "accepted: mnist mnist-binarized 20news" in fetcher.run("minst", listed=False, status=2)
