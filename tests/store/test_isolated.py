import subprocess
import sys

import pytest

from tests.support import ROOT, servers


@pytest.mark.skipif(not servers.needs_namespace(), reason="no `weaviate` binary on PATH that needs isolating")
def test_the_weaviate_tests_pass_in_a_namespace_with_only_loopback(encoders):
    unshare = ["unshare", "--net", "--map-root-user"]
    try:
        subprocess.run([*unshare, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("a network namespace cannot be made here; set TALLYHOP_TEST_WEAVIATE instead")
    tests = [sys.executable, "-m", "pytest", "-q", "-m", "weaviate"]
    done = subprocess.run(
        [*unshare, sys.executable, servers.__file__, *tests], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
    assert " passed" in done.stdout
