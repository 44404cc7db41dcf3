"""A private Slurm cluster of one node, on loopback."""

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


class Cluster:
    """Starts its own munged, slurmctld and slurmd. Its limits are low, so that a small batch meets them."""

    MAX_ARRAY_SIZE = 3

    def __init__(self, folder):
        self.folder = folder
        self.daemons = []
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}
        host = socket.gethostname().split(".")[0]
        (folder / "slurm.conf").write_text(f"""
            ClusterName=test
            SlurmctldHost={host}(127.0.0.1)
            SlurmctldPort={free_port()}
            SlurmdPort={free_port()}
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            SlurmUser={getpass.getuser()}
            SlurmdUser={getpass.getuser()}
            AuthType=auth/munge
            AuthInfo=socket={folder}/munge.socket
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

    def start_daemon(self, name, *arguments):
        program = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
        assert program, f"{name} is not installed; tools/test --all installs it"
        with open(self.folder / f"{name}.log", "w") as log:
            self.daemons.append(subprocess.Popen([program, *arguments], env={**os.environ, **self.env},
                                                 stdout=log, stderr=log))

    def start(self):
        key = self.folder / "munge.key"
        key.write_bytes(os.urandom(128))
        key.chmod(0o600)
        self.start_daemon("munged", "--foreground", "--force", f"--key-file={key}",
                          *(f"--{flag}={self.folder}/munge.{name}" for flag, name in
                            [("socket", "socket"), ("pid-file", "pid"), ("seed-file", "seed")]))
        wait_until((self.folder / "munge.socket").exists)
        self.start_daemon("slurmctld", "-D", "-i")
        self.start_daemon("slurmd", "-D")
        wait_until(lambda: "idle" in self.command("sinfo", "--noheader", "--format=%T", check=False),
                   pause=0.2)

    def stop(self):
        for daemon in reversed(self.daemons):
            daemon.terminate()
            daemon.wait()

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
