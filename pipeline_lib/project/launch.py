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

_THIS_MACHINE = 0
_SECONDS_BETWEEN_POLLS = 0.2
_FSDP_FLAGS = [
    "--use_fsdp",
    "--fsdp_version=2",
    "--fsdp_auto_wrap_policy=TRANSFORMER_BASED_WRAP",
    "--fsdp_state_dict_type=SHARDED_STATE_DICT",
    "--fsdp_reshard_after_forward=true",
    "--fsdp_cpu_ram_efficient_loading=false",
]
# Despite its name, --multi_gpu starts processes on a CPU too, which --cpu does only through MPI.
_DDP_FLAGS = ["--multi_gpu"]


class LaunchSettings(Settings):
    """The `launch` section: over which processes and machines SFT and GRPO are spread."""

    processes_per_machine: PositiveInt
    fsdp: bool
    """Whether the processes each hold a shard of the model (FSDP2), and not a copy of it (DDP)."""
    hosts: list[Annotated[str, Field(pattern=r"^\w[\w.@:-]*$")]]
    """Empty for one machine. Otherwise this machine as the others reach it, and then the others."""
    port: int = Field(29500, gt=0, lt=2**16)
    remote_shell: list[str] = ["ssh", "-tt"]
    """It is given a host and a command. With `-tt` there is a terminal, so the far end stops when this end does."""

    @property
    def machines(self) -> int:
        return max(len(self.hosts), 1)

    @property
    def processes(self) -> int:
        return self.processes_per_machine * self.machines

    def command(self, machine: int, stage: list[str]) -> list[str]:
        """Return the command, to run here, that starts one machine's processes.

        `stage` is a module and its arguments. Another machine must have the project and Python at the same paths.
        """
        main_host = self.hosts[_THIS_MACHINE] if self.hosts else "127.0.0.1"
        flags = [
            f"--num_processes={self.processes}",
            f"--num_machines={self.machines}",
            f"--machine_rank={machine}",
            f"--main_process_ip={main_host}",
            f"--main_process_port={self.port}",
            "--mixed_precision=no",  # The trainer sets its own.
            "--dynamo_backend=no",
            *(_FSDP_FLAGS if self.fsdp else _DDP_FLAGS),
        ]
        launcher = [sys.executable, "-m", "accelerate.commands.launch", *flags, "--module", *stage]
        if machine == _THIS_MACHINE:
            return launcher

        same_precision = f"{FLOAT32}={os.environ.get(FLOAT32, '')}"
        enter_project = shlex.join(["cd", str(Path.cwd())])
        launch = shlex.join(["env", same_precision, *launcher])
        return [*self.remote_shell, self.hosts[machine], f"{enter_project} && {launch}"]


def relaunch_if_distributed(settings: LaunchSettings, *stage: str) -> None:
    """If the stage is to run as several processes and this is none of them, run those and exit. Otherwise return."""
    is_launched_process = "LOCAL_RANK" in os.environ
    if settings.processes == 1 or is_launched_process:
        return
    commands = [settings.command(machine, list(stage)) for machine in range(settings.machines)]
    if not _all_succeed(commands):
        raise UserError("A training process failed, as it says above. Run `dvc repro` to go on from its checkpoint.")
    sys.exit()


def _all_succeed(commands: list[list[str]]) -> bool:
    """Run the commands side by side. If one fails the others are stopped, since they would wait for it."""
    running = [subprocess.Popen(command, stdin=subprocess.DEVNULL) for command in commands]
    try:
        while True:
            exit_codes = [process.poll() for process in running]
            if any(code not in (None, 0) for code in exit_codes):
                return False
            if None not in exit_codes:
                return True
            time.sleep(_SECONDS_BETWEEN_POLLS)
    finally:
        for process in running:
            process.terminate()
