use crate::support::{Ran, Scratch};

const ROWS: [&str; 2] = [
    r#"{"id":"a","input":[{"id":"1","n":1E5,"t":"\u00e9 é","n":1.0}],"expected":[{"n":1,"id":"1","t":"é é"}]}"#,
    r#"{"id":2,"input":[],"expected":null,"author":"me"}"#,
];

fn dispatch(scratch: &Scratch, contents: impl AsRef<[u8]>) -> Ran {
    scratch.write("cases.jsonl", contents);
    scratch.run("dispatch --operation normalize --mode doc-only --dataset cases.jsonl --out run")
}

#[test]
fn every_way_of_saving_a_dataset_gives_the_same_raw_cases() {
    let lines = ROWS.join("\n");
    let utf16 =
        |order: fn(u16) -> [u8; 2]| format!("\u{FEFF}{lines}").encode_utf16().flat_map(order).collect::<Vec<_>>();
    for contents in [
        lines.clone().into_bytes(),
        format!("\u{FEFF}\r\n{}\r\n\r\n", ROWS.join("\r\n  \r\n")).into(),
        format!("[\n{}\n]", ROWS.join(",\n")).into(),
        lines.replace(",\"", ",\r\n    \"").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        let scratch = Scratch::new();
        dispatch(&scratch, contents).exits(0);
        let saved = scratch.read("run/cases.jsonl");
        assert_eq!(saved.lines().count(), 2);
        assert!(saved.contains(r#""input":[{"id":"1","n":1E5,"t":"\u00e9 é","n":1.0}]}"#), "{saved}");
    }
}

#[test]
fn a_bad_row_is_refused_with_its_line_before_any_trial() {
    for (row, message) in [
        (r#"{"id":"b","input":[{"id":1}],"expected":[{"id":1}]}"#, "`expected` disagrees with the normalize reference"),
        (r#"{"id":"b","stdin":"[]","stdout":"[]"}"#, "`stdout` disagrees"),
        (r#"{"id":"a","input":[]}"#, "already used at cases.jsonl:1"),
        (r#"{"id":"b","input":[}"#, "broken JSON"),
        (r#"{"id":"b","input":["#, "broken JSON"),
        (r#"{"id":"b"}"#, "needs an `input`"),
        (r#"{"input":[]}"#, "needs an `id`"),
        (r#"{"id":"b","input":[],"input":[{}]}"#, "`input` appears twice"),
        (r#"{"id":"b","input":[],"expcted":[1]}"#, "did you mean `expected`?"),
        (r#"{"id":"b","input":[],"operation":"normalise"}"#, "did you mean `normalize`?"),
        (r#"{"id":"b","input":[1]}"#, "normalize refuses the input (not-an-object"),
        (r#"{"id":"b","input":[1],"error":"bad-id"}"#, "normalize refuses the input (not-an-object"),
        (r#"{"id":"b","input":[],"error":"bad-id"}"#, "the input is valid"),
        (r#"{"format_version":2,"id":"b"}"#, "format version 2"),
        ("7", "a row must be an object"),
    ] {
        let scratch = Scratch::new();
        dispatch(&scratch, format!("{}\n\n{row}\n", ROWS[0])).exits(2).says("cases.jsonl:3: ").says(message);
        assert!(!scratch.path("run").exists());
    }
    dispatch(&Scratch::new(), b"\n{\"id\":\"caf\xe9\"}").exits(2).says("cases.jsonl:2: this is not UTF-8");
    let after_a_replacement_character = ["{\"id\":\"\u{FFFD}\"}\n\n".as_bytes(), b"\xe9"].concat();
    dispatch(&Scratch::new(), &after_a_replacement_character).exits(2).says("cases.jsonl:3: this is not UTF-8");
    dispatch(&Scratch::new(), "\n").exits(2).says("the dataset is empty");
}

#[test]
fn the_operation_is_never_guessed() {
    let scratch = Scratch::new();
    scratch.write("cases.jsonl", ROWS[1]);
    scratch.run("bench --dataset cases.jsonl").exits(2).says("pass one --operation");
    scratch.run("bench --dataset graphs --operation normalize").exits(2).says("no cases for normalize");
}

#[test]
fn a_case_id_is_only_text() {
    let scratch = Scratch::new();
    dispatch(&scratch, r#"{"id":"../../x/\u001b[2J$(y)","input":[]}"#).exits(0);
    let ran = scratch.run("collect run").exits(3).says(r"../../x/\u{1b}[2J$(y)");
    assert!(!ran.stdout.contains('\x1b') && !scratch.read("run/dispatch.jsonl").contains("$(y)"));
}

#[test]
fn a_suite_is_read_from_its_own_folder_and_checked() {
    let scratch = Scratch::new();
    scratch.write("s/cases.jsonl", ROWS.join("\n"));
    scratch.write("s/suite.toml", "\u{FEFF}operations = ['normalize']\r\ndatasets = ['cases.jsonl']\r\ntrials = 3\r\n");
    scratch.run("dispatch s/suite.toml --dry-run").exits(0).says("30 trials");
    scratch.run("dispatch s/suite.toml --dry-run --mode wasm --size 4 --cases 1").exits(0).says("3 trials");
    for (line, message) in [
        ("trails = 3", "did you mean `trials`?"),
        ("modes = ['scrip']", "did you mean `script`?"),
        ("trials = 0", "must be at least 1"),
        ("modes = ['wasm', 'wasm']", "twice"),
    ] {
        scratch.write("bad.toml", format!("sizes = [4]\n{line}"));
        scratch.run("dispatch bad.toml").exits(2).says("bad.toml:2:").says(message);
    }
    scratch.write("bad.toml", "a_new_key = 1\nformat_version = 2");
    scratch.run("dispatch bad.toml").exits(2).says("format version 2").says("upgrade");
}
