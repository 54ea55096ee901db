"""Start a training stage on several GPUs or machines, through Accelerate."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveInt

from pipeline_lib.core.messages import UserError
from pipeline_lib.core.settings import FLOAT32, Settings


class LaunchSettings(Settings):
    processes_per_machine: PositiveInt
    fsdp: bool
    hosts: list[Annotated[str, Field(pattern=r"^\w[\w.@:-]*$")]]
    """With several machines: this one as the others reach it, then those."""
    port: int = Field(29500, gt=0, lt=2**16)
    remote_shell: list[str] = ["ssh", "-tt"]  # With a terminal, the far end stops when this end does.

    @property
    def processes(self) -> int:
        return self.processes_per_machine * max(len(self.hosts), 1)

    def command(self, machine: int, stage: list[str]) -> list[str]:
        options: dict[str, object] = {
            "num_processes": self.processes,
            "num_machines": max(len(self.hosts), 1),
            "machine_rank": machine,
            "main_process_ip": self.hosts[0] if self.hosts else "127.0.0.1",
            "main_process_port": self.port,
            "mixed_precision": "no",  # The trainer sets its own.
            "dynamo_backend": "no",
        }
        if self.fsdp:
            options |= {
                "fsdp_version": 2,
                "fsdp_auto_wrap_policy": "TRANSFORMER_BASED_WRAP",
                "fsdp_state_dict_type": "SHARDED_STATE_DICT",
                "fsdp_reshard_after_forward": "true",
                "fsdp_cpu_ram_efficient_loading": "false",
            }
        # Despite its name, --multi_gpu starts processes on a CPU too, which --cpu does only through MPI.
        flags = [f"--{name}={value}" for name, value in options.items()] + [
            "--use_fsdp" if self.fsdp else "--multi_gpu"
        ]
        local = [sys.executable, "-m", "accelerate.commands.launch", *flags, "--module", *stage]
        if not machine:
            return local
        remote = shlex.join(["env", f"{FLOAT32}={os.environ.get(FLOAT32, '')}", *local])
        return [*self.remote_shell, self.hosts[machine], f"cd {shlex.quote(str(Path.cwd()))} && {remote}"]


def spread(settings: LaunchSettings, *stage: str) -> None:
    """If the stage is to run as several processes and this is none of them, run those and exit."""
    if settings.processes == 1 or "LOCAL_RANK" in os.environ:
        return
    commands = [settings.command(machine, list(stage)) for machine in range(max(len(settings.hosts), 1))]
    running = [subprocess.Popen(command, stdin=subprocess.DEVNULL) for command in commands]
    try:
        while None in (codes := [process.poll() for process in running]) and not any(codes):
            time.sleep(0.2)
    finally:
        for process in running:
            process.terminate()
    if any(codes):
        raise UserError("A training process failed, as it says above. Run `dvc repro` to go on from its checkpoint.")
    sys.exit()
