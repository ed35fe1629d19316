"""A Slurm controller and two nodes, in a network namespace of their own that has only loopback."""

import os
import shutil
import socket
import subprocess
import time

PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch", "ip", "unshare", "nsenter"]
MAX_ARRAY_SIZE = 4
CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/linear
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
MaxArraySize={max_array_size}
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port=17001 CPUs=1
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port=17002 CPUs=1
PartitionName=main Nodes=n1,n2 Default=YES
"""


def obstacle():
    """Why no cluster can run here, or None."""
    if os.geteuid() != 0:
        return "a Slurm cluster needs root"
    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        return f"{', '.join(missing)} not found: run 'make setup test-slurm'"
    if subprocess.run(["unshare", "-n", "true"], capture_output=True).returncode:
        return "network namespaces are refused here"
    return None


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes, self.enter = folder, [], None
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith(("SLURM", "SBATCH", "SQUEUE"))}
        self.environment = {**inherited, "SLURM_CONF": str(folder / "slurm.conf")}

    def start(self):
        folder = self.folder
        holder = subprocess.Popen(["unshare", "-n", "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE,
                                  stdout=subprocess.PIPE)
        self.processes.append(holder)
        assert holder.stdout.readline(), "no namespace"
        self.enter = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        self.run("ip", "link", "set", "lo", "up")
        self.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")  # or Slurm resolves no address

        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "slurm.conf").write_text(CONFIGURATION.format(
            folder=folder, host=socket.gethostname().partition(".")[0], max_array_size=MAX_ARRAY_SIZE))
        self.daemon("munged", "--foreground", "--force", f"--socket={folder}/munge.socket",
                    *(f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed", "log")))
        wait_until((folder / "munge.socket").exists, "munged")
        self.daemon("slurmctld", "-D", "-c")
        for node in ("n1", "n2"):
            self.daemon("slurmd", "-D", "-N", node)
        wait_until(lambda: self.run("sinfo", "-h", "-N", "-o", "%T").split() == ["idle", "idle"], "the nodes")

    def daemon(self, *command):
        with open(self.folder / "daemons.log", "a") as log:
            self.processes.append(subprocess.Popen([*self.enter, *command], env=self.environment, cwd=self.folder,
                                                   stdin=subprocess.DEVNULL, stdout=log, stderr=log))

    def run(self, *command, status=0):
        done = subprocess.run([*self.enter, *map(str, command)], env=self.environment, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", timeout=60)
        assert done.returncode == status, f"{command} exited {done.returncode}:\n{done.stdout}"
        return done.stdout

    def drain(self):
        wait_until(lambda: not self.run("squeue", "-h"), "the queue to empty")

    def stop(self):
        for process in reversed(self.processes):
            process.kill()
            process.wait()
