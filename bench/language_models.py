"""`assay model` against transformers, PyTorch and llama.cpp."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import time
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import median

from programs import HUGE_PAGES, AbsentError, BrokenError, Json, Torch, last_line, start_torch
from setting import Setting
from table import at_most

CONFIGS = Path(__file__).resolve().parent.parent / "tests/models"
MODELS = ("openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct")
PHASES = ("prefill", "decode")
CONTEXTS = (512,)
BRIEFLY = "--dtype fp32 --engine native --iters 1 --warmup 0"


def start_peer(setting: Setting) -> AbstractContextManager[Torch]:
    """With huge pages, as assay has."""
    return start_torch(setting.torch_python, setting.threads, HUGE_PAGES, "transformers_peer.py")


def model_of(setting: Setting, config: str | Path, options: str) -> Json:
    """The report's `model`, with rates for both phases."""
    report = replace(setting.assay, options=(str(config),)).report(f"model {options}")
    if not all(result["verified"] for result in report["results"]):
        raise BrokenError(f"`assay model {config} {options}`: {report['findings'][0]['evidence']}")
    model: Json = report["model"]
    return model


def counts(setting: Setting) -> None:
    """a model's parameters against transformers, and its operations against PyTorch's counter"""
    table = setting.table
    with start_peer(setting) as peer:
        real = {name: peer.ask(question="config", name=name)["path"] for name in MODELS}
        written = {path.stem: str(path) for path in sorted(CONFIGS.glob("*.json"))}
        for name, path in (written | real).items():
            ours = model_of(setting, path, f"--context 1 {BRIEFLY}")["parameters"]
            theirs = peer.ask(question="parameters", path=path)["parameters"]
            table.row(f"{name}, off by", abs(ours - theirs), "", at_most(0), f"of {theirs}")
        for (name, path), context in product(real.items(), CONTEXTS):
            model = model_of(setting, path, f"--context {context} {BRIEFLY}")
            counted = peer.ask(question="operations", name=name, context=context)
            for phase in PHASES:
                off = 100 * abs(model[f"{phase}_operations"] / counted[phase] - 1)
                what = f"{Path(name).name} {phase} {context}, off by"
                table.row(what, off, "%", at_most(2), f"of {counted[phase]:.0f} operations")


def llama_rates(setting: Setting, name: str, dtype: str, context: int) -> dict[str, float]:
    """llama-bench's rates, in tokens a second. Its cache is in fp16."""
    file = Path(setting.gguf or ".") / f"{Path(name).name}-{dtype}.gguf"
    if shutil.which("llama-bench") is None or not file.exists():
        raise AbsentError(f"it needs llama-bench on PATH, and {file.name} in the folder of --gguf")
    tokens = 16
    rates = {}
    for phase, test in (
        ("prefill", f"-p {context} -n 0"),
        ("decode", f"-p 0 -n {tokens} -d {context - tokens}"),
    ):
        options = f"{test} -t {setting.threads} -r 1 -o json"
        done = subprocess.run(
            ["llama-bench", "-m", file, *options.split()],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            raise AbsentError(last_line(done.stderr))
        rates[phase] = max(json.loads(done.stdout)[0]["samples_ts"])
    return rates


def estimates(setting: Setting) -> None:
    """the real model's tokens a second over assay's upper estimate, in the worst round"""
    types = [each for each in ("fp32", "bf16") if each in setting.types]
    with start_peer(setting) as peer:
        for name, dtype, context in product(MODELS, types, CONTEXTS):
            path = peer.ask(question="config", name=name)["path"]
            rounds = []
            for _ in range(setting.rounds):
                model = model_of(setting, path, f"--dtype {dtype} --context {context}")
                taken = peer.ask(question="seconds", name=name, dtype=dtype, context=context)
                theirs = {"prefill": context / taken["prefill"], "decode": 1 / taken["decode"]}
                ours = {each: model["devices"][0][f"{each}_tokens_per_second"] for each in PHASES}
                rounds.append((ours, theirs))
            what = f"{Path(name).name[:12]} {dtype} {context}"
            usual = {phase: median(ours[phase] for ours, _ in rounds) for phase in PHASES}
            for phase in PHASES:
                ratio = max(theirs[phase] / ours[phase] for ours, theirs in rounds)
                detail = f"the estimate is {usual[phase]:.4g}"
                setting.table.row(f"{what} {phase}, PyTorch", ratio, "x", at_most(1.1), detail)
            with setting.unless_absent(f"{what}, llama.cpp"):
                for phase, rate in llama_rates(setting, name, dtype, context).items():
                    setting.table.row(f"{what} {phase}, llama.cpp", rate / usual[phase], "x")


def large(setting: Setting) -> None:
    """the time and the memory of `assay model` for 70 billion parameters"""
    command = replace(setting.assay, options=(str(CONFIGS / "llama-70b.json"),)).command("model")
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        text = process.stdout.read()
        peak_kib = os.wait4(process.pid, 0)[2].ru_maxrss
    seconds = time.perf_counter() - start
    (device,) = json.loads(text)["model"]["devices"]
    rates = [device.get(f"{phase}_tokens_per_second") for phase in PHASES]
    if None in rates:
        raise BrokenError("a phase has no rate")
    fit = "fits" if device["fits"] else "does not fit"
    detail = f"it {fit}; prefill {rates[0]:.3g} and decode {rates[1]:.3g} tokens a second"
    setting.table.row("time", seconds, " s", at_most(60), detail)
    setting.table.row("memory of the largest process", peak_kib / 2**20, " GiB", at_most(8))
