import pickle
import subprocess
import sys

import pytest
import tvm
from hypothesis import given, settings
from hypothesis import strategies as st
from support import require

from tvm_explorer.errors import ExplorerError
from tvm_explorer.targets import CATALOG, parse_target, present, target_text

KIB = 1024
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def test_importing_does_not_import_tvm():
    code = (
        "import sys; from tvm_explorer.targets import target_text;"
        "target_text({'kind': 'opencl'}); assert 'tvm' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("entry", CATALOG, ids=lambda entry: entry.value)
def test_catalog_entries_name_themselves_and_export(entry):
    target = parse_target(entry.value)
    assert target.name == entry.value
    assert str(tvm.target.Target(target.literal)) == str(target.tvm)
    assert pickle.loads(pickle.dumps(target)) == target


def test_every_supported_tag_parses_also_as_tvm_prints_it():
    for tag, printed in tvm.target.list_tags().items():
        if printed.kind.name in ("cuda", "opencl", "metal", "llvm"):
            assert parse_target(str(tag)).name == tag
            again = parse_target(parse_target(target_text(printed)).name)
            assert again.limits == parse_target(str(tag)).limits, tag


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("  OpenCL   -Device = Mali ", "opencl -device=mali"),
        ("'opencl --device mali'", "opencl -device=mali"),
        ("“opencl –device=mali”", "opencl -device=mali"),
        ("mali", "opencl -device=mali"),
        ("{'kind': 'opencl', 'device': 'mali'}", "opencl -device=mali"),
        ('{"kind": "cuda", "arch": "sm_80"}', "cuda -arch=sm_80"),
        ('cuda -arch="SM_80"', "cuda -arch=sm_80"),
        ("cuda -arch=8.6", "cuda -arch=sm_86"),
        ("RTX 4090", "nvidia/geforce-rtx-4090"),
        ("a100 -max-num-threads=512", "nvidia/nvidia-a100 -max_num_threads=512"),
        ("llvm -mattr=+avx2, +fma -fast-math", "llvm -mattr=+avx2,+fma -fast-math=1"),
    ],
)
def test_spellings(typed, name):
    assert parse_target(typed).name == name
    assert parse_target(name) == parse_target(typed)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("", "empty"),
        ("opncl", "did you mean opencl"),
        ("nvidia/nvidia-a1000", "nvidia/nvidia-a100"),
        ("opencl -devise=mali", "did you mean device"),
        ("opencl -max_num_threads=many", "positive whole number"),
        ("opencl -max_num_threads=0", "positive whole number"),
        ("cuda -arch=ampere", "like sm_80"),
        ("llvm -mtriple=x86_64-linux-gnu -mcpu=skylak", "did you mean skylake"),
        ("llvm -mtriple=nonsense", "nonsense"),
        ("vulkan", "cannot generate code for vulkan"),
        ("cuda -host=opencl", "must be a CPU"),
        ('opencl -device="mali', "quote"),
        ('{"device": "mali"}', 'needs a "kind"'),
        ('{"kind": "opencl", "tag": [1]}', "tag"),
    ],
)
def test_mistakes_get_one_sentence(typed, words):
    with pytest.raises(ExplorerError, match=words) as refusal:
        parse_target(typed)
    assert "\n" not in str(refusal.value)


def test_typed_text_is_not_run(tmp_path):
    marker = tmp_path / "ran"
    with pytest.raises(ExplorerError):
        parse_target(f"{{'kind': open({str(marker)!r}, 'w')}}")
    assert not marker.exists()


_PIECES = [
    *["cuda", "opencl", "llvm", "webgpu", "a100", "-arch", "-device", "-keys", "-host", "-mcpu"],
    *["-max_num_threads", "-mtriple", "-tag", "-kind", "-libs", "sm_80", "mali", "64", "-1", "é"],
    *" ={}'\",:-",
]


@seeded
@given(
    st.tuples(
        st.sampled_from(["", "cuda ", "opencl ", "llvm "]),
        st.lists(st.sampled_from(_PIECES), max_size=7).map("".join) | st.text(max_size=12),
    ).map("".join)
)
def test_any_text_is_refused_or_names_a_target_that_parses_back(text):
    try:
        target = parse_target(text)
    except ExplorerError:
        return
    assert parse_target(target.name) == target


def test_bare_cuda_names_a_current_architecture():
    target = parse_target("cuda")
    assert target.name == f"cuda -arch={present.cuda_arch() or 'sm_80'}"


@pytest.mark.parametrize(
    ("text", "threads", "shared_kib", "dynamic_kib"),
    [
        ("opencl", 256, 16, 0),
        ("opencl -device=mali", 256, 32, 0),
        ("qcom/adreno-opencl", 1024, 32, 0),
        ("opencl -max_num_threads=1024 -max_shared_memory_per_block=65536", 1024, 64, 0),
        ("apple/m1-gpu", 1024, 32, 0),
        ("apple/m1-gpu-restricted", 256, 32, 0),
        ("webgpu", 256, 32, 0),
        ("nvidia/nvidia-t4", 1024, 48, 64),
        ("nvidia/nvidia-a100", 1024, 48, 163),
        ("nvidia/nvidia-h100", 1024, 48, 227),
        ("nvidia/nvidia-a100 -max_num_threads=128", 128, 48, 163),
        ("cuda -arch=sm_89 -max_shared_memory_per_block=16384", 1024, 16, 16),
    ],
)
def test_limits(text, threads, shared_kib, dynamic_kib):
    limits = parse_target(text).limits
    assert limits.threads_per_block == limits.block_dims[0] == threads
    assert limits.shared_bytes == shared_kib * KIB
    assert limits.dynamic_shared_bytes == dynamic_kib * KIB


def test_the_defaults_that_tvm_prints_are_not_stated_limits():
    printed = target_text(tvm.target.Target({"kind": "opencl", "device": "mali"}))
    assert parse_target(printed) == parse_target("opencl -device=mali")


def test_from_device_takes_the_limits_of_the_device():
    devices = present.opencl_devices()
    require(devices, "needs an OpenCL device")
    target = parse_target("opencl -from_device=0")
    assert target.limits.threads_per_block == devices[0].max_work_group_size
    assert target.limits.shared_bytes == devices[0].local_mem_size
    assert "from_device" not in target.literal


def test_from_device_without_that_device_keeps_the_specified_limits():
    assert parse_target("opencl -from_device=99").limits == parse_target("opencl").limits
