"""Private Slurm clusters of one node, on loopback."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess

from support.experiments import wait_until


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Daemons:
    """A context in which they run. Each has a log in the folder."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.daemons = []
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}

    def start_daemon(self, name, *arguments):
        program = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
        assert program, f"{name} is not installed; tools/test --all installs it"
        with open(self.folder / f"{name}.log", "w") as log:
            self.daemons.append(subprocess.Popen([program, *arguments], env={**os.environ, **self.env},
                                                 stdout=log, stderr=log))

    def start_munge(self):
        key = self.folder / "munge.key"
        key.write_bytes(os.urandom(128))
        key.chmod(0o600)
        self.start_daemon("munged", "--foreground", "--force", f"--key-file={key}",
                          *(f"--{flag}={self.folder}/munge.{name}" for flag, name in
                            [("socket", "socket"), ("pid-file", "pid"), ("seed-file", "seed")]))
        wait_until((self.folder / "munge.socket").exists)

    def __enter__(self):
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self.start()
            on_failure.pop_all()
        return self

    def __exit__(self, *error):
        for daemon in reversed(self.daemons):
            daemon.terminate()
            daemon.wait()


class Database(Daemons):
    """slurmdbd on a MariaDB of its own, without which Slurm refuses --clusters."""

    def start(self):
        port, storage_port, user = free_port(), free_port(), getpass.getuser()
        self.settings = (f"AccountingStorageType=accounting_storage/slurmdbd\nAccountingStoragePort={port}\n"
                         f"AccountingStorageHost=127.0.0.1\nAccountingStoragePass={self.folder}/munge.socket")
        (self.folder / "slurmdbd.conf").write_text("\n".join([
            "AuthType=auth/munge", f"AuthInfo=socket={self.folder}/munge.socket", "DbdHost=localhost",
            "DbdAddr=127.0.0.1", f"DbdPort={port}", "CommunicationParameters=NoInAddrAny",
            f"SlurmUser={user}", f"PidFile={self.folder}/slurmdbd.pid",
            "StorageType=accounting_storage/mysql",
            "StorageHost=127.0.0.1", f"StoragePort={storage_port}", f"StorageUser={user}", ""]))
        (self.folder / "slurmdbd.conf").chmod(0o600)
        (self.folder / "tables").mkdir()
        self.start_munge()
        self.start_daemon("mariadbd", "--no-defaults", f"--user={user}", f"--datadir={self.folder}/tables",
                          f"--socket={self.folder}/mariadb.socket", "--bind-address=127.0.0.1",
                          f"--port={storage_port}", "--skip-grant-tables")
        wait_until((self.folder / "mariadb.socket").exists)
        self.start_daemon("slurmdbd", "-D")
        wait_until(lambda: "started" in (self.folder / "slurmdbd.log").read_text())


class Cluster(Daemons):
    """Starts its own munged, slurmctld and slurmd. Its limits are low, so that a small batch meets them."""

    MAX_ARRAY_SIZE = 3

    def __init__(self, folder, name="test", database=None):
        """Clusters that share a `database` can reach each other, and use its munged."""
        super().__init__(folder)
        self.database = database
        host = socket.gethostname().split(".")[0]
        (folder / "slurm.conf").write_text(f"""
            ClusterName={name}
            SlurmctldHost={host}(127.0.0.1)
            SlurmctldPort={free_port()}
            SlurmdPort={free_port()}
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            SlurmUser={getpass.getuser()}
            SlurmdUser={getpass.getuser()}
            AuthType=auth/munge
            AuthInfo=socket={(database or self).folder}/munge.socket
            {database.settings if database else ""}
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            MpiDefault=none
            StateSaveLocation={folder}/state
            SlurmdSpoolDir={folder}/spool
            SlurmctldPidFile={folder}/slurmctld.pid
            SlurmdPidFile={folder}/slurmd.pid
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SlurmdParameters=config_overrides
            SchedulerParameters=sched_interval=1,batch_sched_delay=0
            MaxArraySize={self.MAX_ARRAY_SIZE}
            NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=2000
            PartitionName=main Nodes=ALL Default=YES State=UP
            PartitionName=other Nodes=ALL State=UP
            """.replace("            ", ""))

    @contextlib.contextmanager
    def scheduling(self, parameter):
        """Adds to SchedulerParameters for a while."""
        file = self.folder / "slurm.conf"
        before = file.read_text()
        try:
            file.write_text(before.replace("SchedulerParameters=", f"SchedulerParameters={parameter},"))
            self.command("scontrol", "reconfigure")
            yield
        finally:
            file.write_text(before)
            self.command("scontrol", "reconfigure")

    def start(self):
        if not self.database:
            self.start_munge()
        self.start_daemon("slurmctld", "-D", "-i")
        self.start_daemon("slurmd", "-D")
        wait_until(lambda: "idle" in self.command("sinfo", "--noheader", "--format=%T", check=False),
                   pause=0.2)

    def command(self, *words, check=True):
        return subprocess.run(words, env={**os.environ, **self.env}, capture_output=True, text=True,
                              check=check).stdout

    def queue(self, columns="%i"):
        return self.command("squeue", "--noheader", "--array", f"--format={columns}").splitlines()

    def drain(self):
        wait_until(lambda: not self.queue(), pause=0.2)

    def cancel_all(self):
        self.command("scancel", f"--user={getpass.getuser()}")
        self.drain()
