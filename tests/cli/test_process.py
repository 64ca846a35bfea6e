"""The command as a real process."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import hopefear

COMMAND = [sys.executable, "-m", "hopefear"]


def run(command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options)


def test_the_demo_says_what_it_is_and_gains():
    output = run([*COMMAND, "demo", "--lists"]).stdout
    assert "generated" in output
    before, _, after = output.split("goes from ")[1].split()[:3]
    assert float(after.rstrip(".")) > float(before) + 5


def test_the_demo_translates(cli):
    output = cli("demo").out
    before, _, after = output.split("goes from ")[1].split()[:3]
    assert float(after.rstrip(".")) > float(before) + 10
    assert output.count("reference: ") == 4
    assert Path("hopefear-demo/report.html").exists()


def test_help_imports_nothing_heavy():
    imports = run([sys.executable, "-X", "importtime", "-m", "hopefear", "tune", "--help"]).stderr
    assert "argparse" in imports
    assert "numpy" not in imports


def test_a_warm_run_reads_stdin_and_compiles_nothing(write):
    command = [*COMMAND, "score", "-", "--ref", write("ref", "a b c d")]
    run(command, input="a b c d")
    warm = run(command, input="a b c d")
    assert (warm.stdout.split()[1], warm.stderr) == ("100.00", "")


def test_a_closed_pipe_ends_quietly(write):
    write("list", *(f"{at} ||| {'word ' * 50} ||| f= 1 ||| 0" for at in range(5000)))
    command = [*COMMAND, "rerank", "list", "--weights", write("weights", "f 1")]
    run(command)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_cache_notices_a_change_in_an_imported_module(tmp_path):
    shutil.copytree(Path(hopefear.__file__).parent, tmp_path / "hopefear")
    script = "from hopefear.text.store import Texts; print(Texts.of(['a']).hashes())"
    options = {"cwd": tmp_path, "env": os.environ | {"HOPEFEAR_CACHE": str(tmp_path / "cache")}}
    before = run([sys.executable, "-B", "-c", script], **options).stdout
    callee = tmp_path / "hopefear/runtime/hashing.py"
    callee.write_text(callee.read_text().replace("state ^ np.uint64", "state + np.uint64"))
    assert run([sys.executable, "-B", "-c", script], **options).stdout != before


def test_an_unwritable_cache_only_costs_time(write):
    script = "from hopefear.text.store import Texts; print(len(Texts.of(['a']).hashes()))"
    environment = os.environ | {"HOPEFEAR_CACHE": write("file", "") + "/cache"}
    assert run([sys.executable, "-c", script], env=environment).stdout == "1\n"


def test_ctrl_c_ends_a_command_that_is_inside_a_kernel(write):
    write(
        "endless.py",
        "import signal, numpy",
        "from hopefear.cli import demo, main",
        "from hopefear.runtime.kernel import kernel",
        "@kernel",
        "def spin(values):",
        "    while values[0] < 2: values[0] = values[0] * values[1] + values[2]",
        "def run(options):",
        "    spin(numpy.full(3, 2.0))",
        "    print('spinning', flush=True)",
        "    spin(numpy.zeros(3))",
        "demo.run_demo = run",
        "signal.signal(signal.SIGINT, signal.default_int_handler)",
        "main.run()",
    )
    with subprocess.Popen(
        [sys.executable, "endless.py", "demo"], stdout=subprocess.PIPE
    ) as process:
        try:
            assert process.stdout.readline() == b"spinning\n"
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()
