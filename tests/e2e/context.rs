//! What a first message holds.

use crate::rig::*;

const SHAPES: &str = "import math\n\n\ndef area(r):\n    r = abs(r)\n    return math.pi * r\n\n\ndef other():\n    pass\n";

fn large_module() -> String {
    (0..3000).map(|n| format!("def function_{n}(value):\n    value += 1\n    value *= 2\n    value -= 3\n    return value + {n}\n")).collect()
}

#[test]
fn files_folders_ranges_and_symbols_can_be_mentioned() {
    let project = Project::new(&[
        ("lib/shapes.py", SHAPES),
        ("docs/a.md", "Page A\n"),
        ("docs/b.md", "Page B\n"),
        ("Makefile", "all:\n"),
    ]);
    let (brief, told) = project
        .brief("See @docs, @lib/shapes.py:9-10 and @area; then the Makefile. Not @nothing.py.");
    for part in [
        "Files in docs:\ndocs/a.md\ndocs/b.md",
        "Page B",
        "(lines 9-10 of 10)\n```python\ndef other",
        "(lines 4-6 of 10)\n```python\ndef area",
        "all:",
    ] {
        assert_has(&brief, part);
    }
    assert_lacks(brief, "import math");
    assert_has(told, "no file is called nothing.py");
    assert_has(project.brief("Explain @shapes.py").0, "import math");
}

#[test]
fn mentions_stay_within_the_limits_and_what_is_left_out_is_named() {
    let filler = "text\n".repeat(200);
    let project = Project::new(&[("a.txt", &filler), ("b.txt", &filler), ("c.txt", &filler)]);
    for limit in [json!({ "atFileMaxFiles": 2 }), json!({ "atFileMaxTotalSize": 2100 })] {
        project.configure(limit);
        let (brief, told) = project.brief("@a.txt @b.txt @c.txt");
        assert_eq!(brief.matches("text\n").count(), 400);
        assert_has(told, "Not attached: c.txt");
    }
    project.configure(json!({ "atFileMaxFileSize": 100 }));
    assert_has(project.brief("@a.txt").0, "Read on with start_line 21");
}

#[test]
fn a_selection_brings_its_item_and_its_diagnostics_even_in_a_large_file() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    editor.open("big.py", &(large_module() + SHAPES));
    let problem = |part, message| json!({ "range": editor.select("big.py", part)["range"], "message": message, "source": "lint" });
    let diagnostics = [problem("abs(r)", "r is reused"), problem("function_0", "far away")];
    editor.begin(json!({ "prompt": "Fix", "selection": editor.select("big.py", "math.pi * r"), "diagnostics": diagnostics }));
    let call = project.model.next();
    for part in [
        "def area(r):\n    r = abs(r)\n    return math.pi * r\n",
        "in `area`",
        "line 15005: r is reused (lint)",
    ] {
        assert_has(call.task(), part);
    }
    assert_lacks(call.task(), "far away");
}

#[test]
fn a_large_file_is_outlined_and_a_definition_is_found_by_name() {
    let module: String = large_module().lines().take(5000).flat_map(|line| [line, "\n"]).collect();
    let project = Project::new(&[
        ("big.py", &module),
        ("s.rs", "struct S;\nimpl S {\n    fn new() {}\n}\nimpl T {\n    fn new() {}\n}\n"),
    ]);
    let find = |name| call("find_definition", json!({ "name": name }));
    let results = project.results_of(
        "Go",
        &[read("big.py"), edit("big.py", "value + 999\n", "0\n"), find("T::new"), find("nothing")],
    );
    assert_has(&results[0], "4996-5000 def function_999(value):");
    assert_eq!(
        results[1..3],
        ["Edited big.py.", "s.rs (lines 6-6 of 7)\n```rust\n    fn new() {}\n```"]
    );
    assert_has(&results[3], "No definition");
}

#[test]
fn the_repository_map_follows_changes_and_stays_small() {
    let project = Project::new(&[("a.py", SHAPES)]);
    (0..1500)
        .for_each(|n| project.write(&format!("deep/er/module_{n}.py"), "def f():\n    pass\n"));
    let mut editor = Editor::start(&project);
    for (content, names) in
        [(SHAPES, "a.py: area other\n"), ("class Unsaved:\n    pass\n", "a.py: Unsaved\n")]
    {
        editor.open("a.py", content);
        editor.begin(json!({ "prompt": "Plan", "mode": "team" }));
        let call = project.model.next();
        assert_has(call.task(), names);
        assert_has(call.task(), "more files");
        assert!(call.task().len() < 10_000);
    }
}

#[test]
fn old_tool_output_makes_room_when_the_context_is_full() {
    let project = Project::new(&[]);
    project.configure(json!({ "modelInfo": { "mid": { "contextTokens": 8000 } } }));
    let child = project.spawn(&["run", "Read them all"]);
    for n in 0..10 {
        project.write(&format!("{n}.txt"), format!("file {n}\n").repeat(500));
        let call = project.model.next();
        assert!(call.body.to_string().len() < 8000 * 3);
        assert_eq!(
            (call.task(), call.results().iter().all(|result| result.contains("file "))),
            ("Read them all", true)
        );
        call.calls(&[
            write(&format!("file {n}.txt"), &"new\n".repeat(500)),
            read(&format!("{n}.txt")),
        ]);
    }
    assert_has(
        project.output(&["run", &"word ".repeat(20_000)]).stderr,
        "too much text for the context",
    );
    project.model.next().say("Done.");
    assert!(Output::of(child).ok);
}
