import os
import re
from pathlib import Path

from pqshake_analysis.papers import optls2018

EXPERIMENTS = Path(__file__).parents[2] / "experiments"


def test_doctor_calibrates_a_link_whatever_the_hosts_openssl_is_told(cli, tmp_path):
    (tmp_path / "broken.cnf").write_text("config_diagnostics = 1\nopenssl_conf = missing\n")
    found = cli("doctor", env=os.environ | {"OPENSSL_CONF": str(tmp_path / "broken.cnf")}).stdout
    assert "round trip: asked for 10, found 10." in found
    assert "PROBLEM" not in found


def test_a_host_without_namespaces_is_told_the_cause_and_the_cure(cli):
    forbid = 'echo 0 >/proc/sys/user/max_net_namespaces && exec "$@"'
    before = ["unshare", "--user", "--map-root-user", "sh", "-c", forbid, "sh"]
    found = cli("doctor", status=1, before=before).stdout
    assert "PROBLEM  network: Network namespaces cannot be made here" in found
    assert "CAP_NET_ADMIN" in found


def test_a_reproduction_sets_the_run_beside_the_papers_figures(cli, tmp_path):
    assert "optls2018" in cli("reproduce", "--list").stdout
    verdicts = cli("reproduce", "kasper2011", "--out", tmp_path).stdout.splitlines()[2:]
    assert [bool(re.search(" (holds|differs) ", line)) for line in verdicts] == [True] * 4
    page = (tmp_path / "report.html").read_text()
    assert "Emilia Käsper" in page
    assert "<td>6,553</td>" in page


def test_the_thesis_order_of_the_servers_bytes_holds(measure):
    results = measure((EXPERIMENTS / "optls2018" / "experiment.yaml").read_text(), samples=1)
    compared = optls2018.compare(results)
    assert compared.claims[0].holds
    assert [len(exhibit.content) for exhibit in compared.exhibits[1:]] == [12, 5, 5] * 2
    assert all(exhibit.content.notna().all(axis=None) for exhibit in compared.exhibits[1:])
