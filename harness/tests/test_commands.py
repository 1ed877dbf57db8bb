import os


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
