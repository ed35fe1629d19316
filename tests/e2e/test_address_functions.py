"""The address functions in SQL, through tdsql and through the extension."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from support.tools import BUILD, ROOT, SANITIZED, recording, run, run_json, value

SYSROOT = ROOT / "samples/traces/stacks-sysroot"
IN_LIB_NAP, IN_MAIN = 0x7f46bddd4131, 0x5607edbeb2f4


def select(database, *expressions):
    columns = ", ".join(f"{expression} AS c{i}" for i, expression in enumerate(expressions))
    [row] = run_json("tdsql", database, "--sysroot", SYSROOT, f"SELECT {columns}")
    return list(row.values())


def test_kernel_functions(imported):
    database = imported("stacks.dat")
    start = value(database, "SELECT addr FROM kernel_symbol WHERE name = 'schedule'")
    in_module = value(database, "SELECT addr FROM kernel_symbol WHERE name = 'virtqueue_notify'")
    assert select(database, f"ksym({start} + 0x5a)", f"ksymoff({start} + 0x5a)", f"ksymoff({start})",
                  f"ksym('{start + (1 << 64):x}')", f"kmodule({in_module})", "ksymaddr('schedule')") == [
        "schedule", "schedule+0x5a", "schedule+0x0", "schedule", "virtio_ring", start]
    assert set(select(database, "ksym(NULL)", "ksym(0)", "ksym(-1)", "ksym('tea')", "ksym(1.5)",
                      "ksymoff(x'00')",
                      "ksym(ksymaddr('jiffies'))", f"kmodule({start})", "ksymaddr('tea')",
                      "ksymaddr('cleanup_module')")) == {None}


def test_process_functions(imported):
    database = imported("stacks.dat")
    started = value(database, "SELECT ts FROM sched_process_exec")
    names = ["objfile", "objaddr", "usym", "srcline"]
    for more in "", ", NULL", f", {started}":
        assert select(database, *(f"{name}(176, {IN_LIB_NAP}{more})" for name in names)) == [
            "/opt/demo/libwork.so", 0x1131, "lib_nap", "/src/libwork.c:16"]
    for arguments in (f"176, {IN_LIB_NAP}, {started - 1}", f"1, {IN_LIB_NAP}", f"NULL, {IN_LIB_NAP}",
                      "176, NULL",
                      "176, ksymaddr('schedule')"):
        assert set(select(database, *(f"{name}({arguments})" for name in names))) == {None}


def test_stack_text(imported):
    database = imported("stacks.dat")
    sleep = "(SELECT {}_stack_id FROM thread_state WHERE blocked_function = 'do_nanosleep')"
    kernel, user = sleep.format("kernel"), sleep.format("user")
    texts = select(database, f"stack_text({kernel})", f"stack_text({kernel}, 176)",
                   f"stack_text({user}, 176)",
                   f"stack_text({user}, 176, 0)", f"stack_text({user})", "stack_text(NULL)",
                   "stack_text(9999)")
    assert texts[0] == texts[1] and ";hrtimer_nanosleep;do_nanosleep;schedule;__schedule" in texts[0]
    assert texts[2] == "libc.so.6+0x2724a;main;outer;inner;inlined_step;lib_sleep;lib_nap"
    assert texts[3] == texts[4] and texts[4].endswith(f";{IN_LIB_NAP:#x}")
    assert texts[5:] == [None, None]


@pytest.mark.parametrize("schema, sql, refusal", [
    ("CREATE VIEW v AS SELECT usym(176, 1)", "SELECT * FROM v", "unsafe use"),
    ("CREATE VIEW v AS SELECT symbol_option('sysroot', '/')", "SELECT * FROM v", "unsafe use"),
    ("DROP TABLE kernel_symbol; CREATE VIEW kernel_symbol AS SELECT 1 addr, ksym(1) end_addr",
     "SELECT ksym(1)",
     "may not call"),
])
def test_a_database_cannot_steer_the_functions(imported, tmp_path, schema, sql, refusal):
    database = shutil.copy(imported("stacks.dat"), tmp_path)
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(schema)
    assert refusal in run("tdsql", database, sql, status=1).stderr


@pytest.mark.skipif(SANITIZED, reason="Python cannot load a sanitized library")
def test_the_extension_takes_options_and_opens_each_file_once(imported, tmp_path):
    sysroot = shutil.copytree(SYSROOT, tmp_path / "root")
    lines = recording("stacks.truth.txt").read_text().splitlines(True)
    (tmp_path / "maps").write_text("".join(line[4:] for line in lines if line.startswith("map ")))
    with closing(sqlite3.connect(imported("stacks.dat"))) as connection:
        connection.enable_load_extension(True)
        connection.load_extension(str(BUILD / "lib/tdsqlite.so"))
        connection.execute("SELECT symbol_option('sysroot', ?), symbol_option('maps', ?)",
                           [str(sysroot), f"177={tmp_path}/maps"])
        assert connection.execute("SELECT usym(176, ?)", [IN_MAIN]).fetchall() == [("main",)]
        shutil.rmtree(sysroot)
        assert connection.execute("SELECT usym(176, ?1 + 5), usym(177, ?1), usym(177, ?2)",
                                  [IN_MAIN, IN_LIB_NAP]).fetchall() == [("main", "main", None)]
        with pytest.raises(sqlite3.OperationalError, match="there are sysroot"):
            connection.execute("SELECT symbol_option('root', '/')")
