"""Commands in processes that are about to be killed, forked from one that has Prefect loaded."""

import multiprocessing
import os
import re
import shutil
import signal
import sys
import threading
import time

import psutil

DRAFT = re.compile(r"^draft\.|\.tmp$|^tmp")
PRELOADED = [
    "rowen.flows.harvest",
    "prefect.server.api.server",
    "pandera.pyarrow",
    "pandera.backends.narwhals.container",
    "pydantic_ai.models.openai",
    "openai.resources.chat",
    "tests.support.doomed",
]


def start(arguments, prepare=None, *settings):
    """Start a command in a process group of its own, after `prepare(*settings)` has run there."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    arguments = [str(argument) for argument in arguments]
    process = context.Process(target=run, args=(arguments, dict(os.environ), prepare, settings))
    process.start()
    return process


def run(arguments, environment, prepare, settings):
    from rowen.cli.main import main

    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    if prepare:
        prepare(*settings)
    sys.exit(main(arguments))


def freeze_before_writes(folder):
    """SIGSTOP this process each time that it is about to open, rename or remove a file in a folder.

    Opening a draft does not count: a kill before it leaves less than one before its renaming.
    """
    one_at_a_time = threading.Lock()

    def audit(event, arguments):
        path = str(arguments[0]) if event in ("open", "os.rename", "os.remove") else ""
        if not path.startswith(str(folder)) or os.path.basename(os.path.dirname(path)) == "locks":
            return
        if event == "open" and DRAFT.search(os.path.basename(path)):
            return
        is_write = arguments[2] & (os.O_WRONLY | os.O_RDWR) if event == "open" else True
        if is_write and (event == "open" or os.path.exists(path)):
            with one_at_a_time:
                signal.pthread_kill(threading.get_ident(), signal.SIGSTOP)

    sys.addaudithook(audit)


def copies_while_frozen(process, folder):
    """A copy of the folder at each stop: exactly what SIGKILL would have left at that moment."""
    copies, watched = [], psutil.Process(process.pid)
    while process.is_alive():
        if is_frozen(watched):
            copies.append(folder.with_name(f"{folder.name}-{len(copies)}"))
            shutil.copytree(folder, copies[-1])
            watched.resume()
        process.join(0.01)
    return copies


def is_frozen(process):
    try:
        return process.status() == psutil.STATUS_STOPPED
    except psutil.NoSuchProcess:
        return False


def share_prefect(settings):
    from rowen.engine import dag

    dag.embedded_api = lambda: settings


def read_with_workers():
    from rowen.tasks.harvest import workers

    workers.MIN_BYTES_FOR_WORKERS = 0


def treat_as_huge():
    from rowen.tasks.harvest import setup

    read_with_workers()
    setup.HUGE_HARVEST_BYTES = 0


def limit_file_size(max_bytes):
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))


def survivors(process):
    """The processes of a finished command's group that do not end by themselves."""
    for _ in range(600):
        left = [other for other in psutil.process_iter() if is_alive_in(other, process.pid)]
        if not left:
            break
        time.sleep(0.05)
    return left


def is_alive_in(process, group):
    try:
        return os.getpgid(process.pid) == group and process.status() != psutil.STATUS_ZOMBIE
    except (ProcessLookupError, psutil.NoSuchProcess):
        return False
