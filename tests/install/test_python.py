"""The Python package, as it is installed."""

import contextlib
import doctest
import io
import pickle
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import assay

SOURCE = Path(__file__).parents[2]


class Run(unittest.TestCase):
    def test_keywords_become_options(self) -> None:
        report = assay.run(
            "gemm", device="cpu", sizes=[8, "4x5x6"], iters=2, label={"a": "b, c"}, quiet=True
        )
        self.assertEqual([result["params"]["k"] for result in report["results"]], [8, 6])
        self.assertEqual(report["results"][0]["seconds"]["samples"], 2)
        self.assertEqual(report["labels"], {"a": "b, c"})

    def test_false_and_none_are_left_out(self) -> None:
        report = assay.run("info", device="cpu", strict=False, threads=None)
        self.assertEqual(report["command"], ["assay", "info", "--device", "cpu", "--json", "-"])

    def test_a_failed_machine_is_a_report(self) -> None:
        report = assay.run("gemm", device="cpu", sizes=8, inject="bitflip")
        self.assertEqual(report["verdict"], "fail")
        self.assertEqual(report["findings"][0]["code"], "wrong-result")
        self.assertEqual(assay.run("gemm", device="cuda:99")["verdict"], "error")

    def test_paths_are_operands_and_values(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            stored = Path(folder) / "a b.json"
            report = assay.run("pipeline", device="cpu", n=100, json=stored)
            self.assertEqual(assay.run("report", stored)["results"], report["results"])

    def test_a_refusal_raises_with_its_reason(self) -> None:
        with self.assertRaisesRegex(assay.AssayError, "^--sizes takes") as caught:
            assay.run("gemm", sizes=-1)
        self.assertEqual(pickle.loads(pickle.dumps(caught.exception)).exit_code, 2)
        with self.assertRaisesRegex(assay.AssayError, "cannot write"):
            assay.run("info", html="/dev/full")

    def test_a_list_of_labels_or_files_repeats_the_option(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder) / "a,b.csv", Path(folder) / "c.csv"]
            report = assay.run("info", device="cpu", label=["a=1", "b=2,3"], csv=files)
            self.assertTrue(all(each.exists() for each in files))
        self.assertEqual(report["labels"], {"a": "1", "b": "2,3"})

    def test_every_option_of_every_command_has_a_keyword(self) -> None:
        def help_of(*words: str) -> str:
            return subprocess.check_output([assay.PROGRAM, *words, "--help"], text=True)

        commands = re.findall(r"^  ([a-z]+) ", help_of().split("\nCommands")[1], re.MULTILINE)
        names = {
            name
            for command in commands
            for line in re.findall(r"^  (--\S+)", help_of(command), re.MULTILINE)
            for name in line.split(",")
        }
        self.assertGreater(names, {"--num_trials", "--N", "--bad-hosts", "--fail-on"})
        for name in names:
            self.assertEqual(assay._arguments(name[2:].replace("-", "_"), True), [name])
        report = assay.run(
            "gemm", device="cpu", N=8, num_trials=3, op="tensordot", axes="-1:0", ignore=["noisy"]
        )
        self.assertEqual(report["results"][0]["seconds"]["samples"], 3)

    def test_an_output_to_standard_output_is_printed(self) -> None:
        stored = SOURCE / "tests/reports/schema-1/memtest-on-bad-memory.json"
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            self.assertEqual(assay.run("fleet", stored, bad_hosts=True)["verdict"], "fail")
            self.assertEqual(assay.run("report", stored, markdown="-")["verdict"], "fail")
        self.assertTrue(printed.getvalue().startswith("vm\n# assay: vm\n"), printed.getvalue())

    def test_the_version_is_the_programs(self) -> None:
        self.assertEqual(assay.__version__, assay.run("info", device="cpu")["tool"]["version"])
        self.assertFalse(hasattr(assay, "__versions__"))

    def test_the_examples_run(self) -> None:
        failed, tried = doctest.testmod(assay)
        self.assertEqual((failed, tried > 0), (0, True))
        pages = [SOURCE / "README.md", *SOURCE.glob("docs/*.md")]
        examples = [
            each
            for page in pages
            for each in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
        ]
        self.assertTrue(examples)
        for example in examples:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(example, {})
            self.assertIn("True", printed.getvalue())

    def test_the_command_has_the_exit_code_of_the_program(self) -> None:
        done = subprocess.run([sys.executable, "-m", "assay", "gem"], capture_output=True)
        self.assertEqual((done.returncode, done.stderr[:22]), (2, b"assay: Unknown command"))


if __name__ == "__main__":
    unittest.main()
