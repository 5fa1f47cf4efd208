//! `pack` and `bench` on a skill as authors write them: several scripts that take arguments, named all through the prose.

use skillgauge::internal::experiment::skills::inlined::scripts_in;

use crate::support::{Scratch, skip, tool};

const PAGE: &str = "---\nname: sales\ndescription: Totals sales.\n---\n# Sales\n\n\
    First run `python3 scripts/total.py FILE --out totals.txt`.\n\n## Checking\n\n```bash\nbash scripts/rate.sh\n\
    python3 scripts/total.py <your-file> --out t.txt\npython3 scripts/total.py absent.csv --out t.txt\n```\n\n\
    ```python\nprint('only an example')\n```\n";
const TOTAL: &str = "import sys\nfrom pathlib import Path\nfrom lib.rows import read\n\nFENCE = '''\n```\n'''\n\
    rate = int((Path(__file__).parent.parent / 'assets/rate.txt').read_text())\n\
    Path(sys.argv[3]).write_text(str(rate * sum(read(sys.argv[1]))))\n";
const ROWS: &str = "def read(path):\n    return [int(line) for line in open(path)]";
const RATE: &str = "#!/bin/bash\nread rate < \"$(dirname \"$0\")/../assets/rate.txt\"\necho \"rate $rate$1\"\n";

fn sales() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("sales/SKILL.md", PAGE);
    scratch.write("sales/scripts/total.py", TOTAL);
    scratch.write("sales/scripts/lib/__init__.py", "");
    scratch.write("sales/scripts/lib/rows.py", ROWS);
    scratch.write("sales/scripts/rate.sh", RATE);
    scratch.write("sales/assets/rate.txt", "2\n");
    scratch.write("sales/assets/starter.js", "// It is handed out, and never run.\n");
    scratch
}

fn with_case(scratch: &Scratch, keys: &str) {
    scratch.write("sales/evals/data.csv", "1\n2\n");
    scratch.write(
        "sales/evals/suite.toml",
        format!("[[case]]\nid = 'small'\nprompt = 'Total it.'\nfiles = ['data.csv']\n{keys}"),
    );
}

fn files(scratch: &Scratch, mode: &str) -> Vec<String> {
    crate::pack::tree(scratch, &format!("sales/evals/packagings/{mode}/sales")).keys().cloned().collect()
}

#[test]
fn script_is_the_skill_itself_and_inline_code_holds_every_script() {
    let scratch = sales();
    let before = crate::pack::tree(&scratch, "sales");
    let ran = scratch.run("pack sales").exits(0).says("inline-code wrote").says("script wrote");
    ran.says("doc-only not made: SKILL.md:7 names scripts/total.py").says("pass --agent").says("wasm not made");
    assert!(crate::pack::tree(&scratch, "sales/evals/packagings/script/sales") == before);
    assert_eq!(files(&scratch, "inline-code"), ["SKILL.md", "assets/rate.txt", "assets/starter.js"]);

    let page = scratch.read("sales/evals/packagings/inline-code/sales/SKILL.md");
    assert!(page.starts_with(PAGE), "{page}");
    let scripts = scripts_in(&page);
    assert_eq!(Vec::from_iter(scripts.values()), ["", &format!("{ROWS}\n"), RATE, TOTAL]);
    scratch.run("pack sales").exits(0).says("inline-code up to date");
}

#[test]
fn the_reader_is_sent_to_the_file_if_loading_may_change_a_script() {
    for (rate, is_sent) in [(RATE, true), ("echo 2\n", false)] {
        let scratch = sales();
        scratch.write("sales/scripts/rate.sh", rate);
        scratch.run("pack sales").exits(0);
        let page = scratch.read("sales/evals/packagings/inline-code/sales/SKILL.md");
        assert_eq!(page.contains("Take them from the file SKILL.md"), is_sent, "{page}");
    }
}

#[test]
fn a_windows_checkout_gives_the_same_inline_code() {
    let [unix, windows] = [sales(), sales()];
    for name in ["SKILL.md", "scripts/total.py", "scripts/rate.sh"] {
        let mark = if name.ends_with(".py") { "\u{FEFF}" } else { "" };
        windows.write(
            &format!("sales/{name}"),
            format!("{mark}{}", unix.read(&format!("sales/{name}")).replace('\n', "\r\n")),
        );
    }
    let pages = [unix, windows].map(|scratch| {
        scratch.run("pack sales").exits(0);
        scratch.read("sales/evals/packagings/inline-code/sales/SKILL.md")
    });
    assert_eq!(pages[0], pages[1]);
}

#[test]
fn what_keeps_scripts_out_of_the_page_is_named() {
    for (script, reason) in
        [(vec![b'#'; 64 << 10], "the scripts total 64 KiB"), (b"# caf\xE9\n".to_vec(), "scripts/more.py is not UTF-8")]
    {
        let scratch = sales();
        scratch.write("sales/scripts/more.py", script);
        scratch.run("pack sales").exits(0).says(&format!("inline-code not made: {reason}")).says("script wrote");
    }
}

#[test]
fn bench_runs_a_program_that_takes_arguments_and_writes_a_file() {
    let scratch = sales();
    with_case(&scratch, "expected = '6'\nbench = 'python3 scripts/total.py data.csv --out OUTPUT'\n");
    scratch.run("pack sales").exits(0);
    scratch.run("bench sales").exits(0).says("host inline-code script skill standard survives survives survives");

    let page = "sales/evals/packagings/inline-code/sales/SKILL.md";
    scratch.write(page, scratch.read(page).replace("rate * sum", "rate + sum"));
    let ran = scratch.run("bench sales --out run").exits(1).says("standard SILENTLY WRONG survives survives");
    ran.says("FAILED inline-code on standard, case small: first difference at byte 0: expected `6`, got `5`");
    assert_eq!(scratch.rows("run/traces.jsonl")[0]["outcome"], "silently-wrong");
}

#[test]
fn a_check_grades_what_a_command_wrote() {
    let scratch = sales();
    with_case(
        &scratch,
        "check = 'grep -x 6 totals.txt'\nbench = 'python3 scripts/total.py data.csv --out totals.txt'\n",
    );
    scratch.run("bench sales").exits(0).says("standard survives");
    scratch.write("sales/assets/rate.txt", "3");
    scratch.run("bench sales").exits(1).says("the check fails");
}

#[test]
fn with_no_answer_the_files_must_equal_those_of_the_authors_scripts() {
    let scratch = sales();
    with_case(&scratch, "bench = 'python3 scripts/total.py data.csv --out totals.txt && pwd && ls scripts/rate.sh'\n");
    scratch.run("pack sales").exits(0);
    scratch
        .run("bench sales --host spaces,read-only")
        .exits(0)
        .says("read-only survives survives survives spaces survives survives survives");
    let page = "sales/evals/packagings/inline-code/sales/SKILL.md";
    scratch.write(page, scratch.read(page).replace("rate * sum", "rate + sum"));
    scratch.run("bench sales").exits(1).says("in totals.txt, first difference");

    with_case(&scratch, "bench = 'date +%N'\n");
    scratch.run("bench sales").exits(0).says("standard runs, unchecked").says("varies from run to run");
}

#[test]
fn a_skill_with_no_cases_is_tried_by_the_commands_of_its_page() {
    let scratch = sales();
    let ran = scratch.run("bench sales --host crlf").exits(0).says("standard survives crlf fails loudly");
    ran.says("Left out what a reader has to fill in: `python3 scripts/total.py <your-file> --out t.txt`")
        .says("Left out `python3 scripts/total.py absent.csv --out t.txt`, which fails on the standard host too");

    scratch.write("sales/.gitattributes", "* text eol=lf\n");
    scratch.run("bench sales --host crlf").exits(0).says("crlf survives");
    scratch.write("sales/SKILL.md", PAGE.replace("bash scripts/rate.sh\n", ""));
    scratch.run("bench sales --host crlf").exits(2).says("no command of SKILL.md runs in an empty folder");
}

#[test]
fn javascript_is_inlined_with_the_modules_that_it_imports() {
    if !std::path::Path::new("/usr/bin/node").exists() && tool("node").is_none_or(|node| !node.starts_with("/usr")) {
        return skip("node is not in a system folder");
    }
    let scratch = Scratch::new();
    scratch.write("loud/SKILL.md", "---\nname: loud\ndescription: Shouts.\n---\nRun `node tools/say.mjs hello`.\n");
    scratch.write("loud/tools/say.mjs", "import { up } from './up.mjs';\nconsole.log(`${up(process.argv[2])}!`);\n");
    scratch.write("loud/tools/up.mjs", "export const up = (text) => text.toUpperCase();\n");
    scratch.run("pack loud").exits(0).says("inline-code wrote");
    scratch.run("bench loud").exits(0).says("standard survives survives survives");
}

#[test]
fn a_crash_that_the_exit_status_hides_is_loud_and_is_no_yardstick() {
    let scratch = sales();
    with_case(&scratch, "bench = 'python3 -c \"import time; print(time.time())\"; echo $?'\n");
    scratch.run("bench sales --host no-python").exits(0).says("standard runs, unchecked no-python fails loudly");
    with_case(&scratch, "bench = 'python3 scripts/total.py absent.csv --out t.txt; echo $?'\n");
    scratch.run("bench sales").exits(1).says("standard fails loudly").says("FileNotFoundError");
}

#[test]
fn what_a_script_says_on_every_host_is_no_complaint() {
    let scratch = sales();
    with_case(&scratch, "expected = '2'\nbench = 'echo 0 errors >&2; wc -c < assets/rate.txt'\n");
    scratch.run("bench sales --host crlf").exits(0).says("standard survives crlf SILENTLY WRONG");
    scratch.write("sales/assets/.gitattributes", "*.txt eol=lf\n");
    scratch.run("bench sales --host crlf").exits(0).says("crlf survives");
}

#[test]
fn packagings_of_a_script_that_was_named_are_not_taken_for_stale() {
    let scratch = Scratch::new();
    scratch.write("echo/SKILL.md", "---\nname: echo\ndescription: Repeats.\n---\nRepeat the input.\n");
    scratch.write("echo/scripts/one.py", "print(input())\n");
    scratch.write("echo/scripts/two.py", "print(input())\n");
    scratch.run("pack echo --script echo/scripts/one.py").exits(0);
    let before = crate::pack::tree(&scratch, "echo/evals");
    scratch.run("pack echo").exits(0).says("name one with --script").says("is left as it was");
    assert!(crate::pack::tree(&scratch, "echo/evals") == before);
}
