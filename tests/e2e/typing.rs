//! Typing, agent edits, partial accepts, rejects and undo, in any order: nothing typed is ever lost.

use proptest::prelude::*;

use crate::rig::*;

#[derive(Clone, Debug)]
enum Step {
    /// At the end of a line, or on a new line after it.
    Type {
        line: usize,
        on_new_line: bool,
    },
    /// The user types on this line while the model thinks, and the model then makes these edits.
    Run {
        edits: Vec<(usize, u8)>,
        typed_line: usize,
    },
    Review {
        verb: &'static str,
        hunk: Option<usize>,
    },
    Rollback,
    Restart,
}

fn step() -> impl Strategy<Value = Step> {
    let verb = proptest::sample::select(&["apply", "apply", "reject", "undo"][..]);
    prop_oneof![
        4 => (0..99usize, any::<bool>()).prop_map(|(line, on_new_line)| Step::Type { line, on_new_line }),
        3 => (proptest::collection::vec((0..99usize, 0..4u8), 1..4), 0..99usize).prop_map(|(edits, typed_line)| Step::Run { edits, typed_line }),
        6 => (verb, proptest::option::of(0..99usize)).prop_map(|(verb, hunk)| Step::Review { verb, hunk }),
        1 => prop_oneof![Just(Step::Rollback), Just(Step::Restart)],
    ]
}

struct Session<'a> {
    project: &'a Project,
    editor: Editor<'a>,
    ending: &'static str,
    /// How often each piece of typing, `«N😀漢»`, must be in the text. That is once, unless a hunk that
    /// the user accepted or undid showed them that it would move the piece.
    typed: Vec<isize>,
    written: usize,
    runs: Vec<Run>,
}

impl Session<'_> {
    fn type_at(&mut self, line: usize, on_new_line: bool) {
        let lines: Vec<_> = self.editor.text("a.txt").lines().collect();
        let line = line % lines.len().max(1);
        let end = json!({ "line": line, "character": lines.get(line).map_or(0, |line| line.encode_utf16().count()) });
        let typed =
            format!("{}«{}😀漢»", if on_new_line { self.ending } else { "" }, self.typed.len());
        self.typed.push(1);
        self.editor.change(
            &self.project.uri("a.txt"),
            &[json!({ "range": { "start": end, "end": end }, "newText": typed })],
        );
    }

    /// The model keeps what the user typed, so any loss is the server's.
    fn run(&mut self, edits: &[(usize, u8)], typed_line: usize) {
        let started = self.editor.begin(json!({ "prompt": "Edit a.txt", "sessionId": self.runs.first().map(|run| &run.session) }));
        let call = self.project.model.next();
        self.type_at(typed_line, false);
        let shown =
            call.task().rsplit_once("a.txt\n```\n").unwrap().1.rsplit_once("```").unwrap().0;
        let mut lines: Vec<_> = shown.lines().map(str::to_owned).collect();
        for (line, kind) in edits {
            let (at, new) = (line % lines.len(), format!("agent{}", self.written));
            self.written += 1;
            match kind {
                0 if !lines[at].contains('«') && lines.len() > 2 => drop(lines.remove(at)),
                1 => lines.insert(at + 1, new),
                2 => drop(lines.splice(at..at, [new, "--".to_owned()])),
                _ => lines[at].insert_str(0, &new),
            }
        }
        // The second write insists, should the first seem to double a line.
        let write = write("a.txt", &(lines.join("\n") + "\n"));
        call.calls(&[write.clone(), write]);
        self.project.model.next().say("Done.");
        self.runs.push(self.editor.end(&started));
    }

    fn note_flips(&mut self, result: &Value, sign: isize) {
        assert_eq!(result["message"], Value::Null, "a faithful editor's edit went unseen");
        let runs = self.runs.iter().filter(|run| !run.proposal.is_null());
        let hunks: Vec<_> = runs.flat_map(|run| self.editor.hunks(run)).collect();
        for id in result["applied"].as_array().into_iter().flatten() {
            let hunk = hunks.iter().find(|hunk| hunk["id"] == *id).unwrap();
            for (number, count) in self.typed.iter_mut().enumerate() {
                *count += sign
                    * (occurrences(text(&hunk["newText"]), number)
                        - occurrences(text(&hunk["oldText"]), number));
            }
        }
    }

    fn take(&mut self, step: &Step) {
        let latest = self.runs.iter().rfind(|run| !run.proposal.is_null());
        match (step, latest) {
            (Step::Type { line, on_new_line }, _) => self.type_at(*line, *on_new_line),
            (Step::Run { edits, typed_line }, _) => self.run(edits, *typed_line),
            (Step::Review { verb, hunk }, Some(run)) => {
                let count = self.editor.hunks(run).len();
                let result =
                    self.editor.review(verb, run, &Vec::from_iter(hunk.map(|hunk| hunk % count)));
                self.note_flips(&result, if *verb == "undo" { -1 } else { 1 });
            }
            (Step::Rollback, Some(run)) => {
                let result =
                    self.editor.request("cascade/rollback", json!({ "sessionId": run.session }));
                self.note_flips(&result, -1);
            }
            (Step::Restart, _) => {
                let content = self.editor.text("a.txt").to_owned();
                assert!(std::mem::replace(&mut self.editor, Editor::start(self.project)).quit());
                self.editor.open("a.txt", &content);
            }
            _ => {}
        }
    }
}

fn occurrences(text: &str, number: usize) -> isize {
    text.matches(&format!("«{number}😀漢»")).count() as isize
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(40, |cases| cases.parse().unwrap()),
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..ProptestConfig::default()
    })]

    #[test]
    fn nothing_typed_is_lost_or_doubled(steps in proptest::collection::vec(step(), 5..30), is_crlf: bool, ends_open: bool) {
        let (project, ending) = (Project::new(&[]), if is_crlf { "\r\n" } else { "\n" });
        let base = ["a", "--", "b 😀", "c", "--", "--", "d 漢", "e"].join(ending) + if ends_open { "" } else { ending };
        let mut session = Session { project: &project, editor: Editor::start(&project), ending, typed: Vec::new(), written: 0, runs: Vec::new() };
        session.editor.open("a.txt", &base);
        for step in &steps {
            session.take(step);
            let content = session.editor.text("a.txt");
            for (number, count) in session.typed.iter().enumerate() {
                prop_assert_eq!(occurrences(content, number), *count, "piece {} after {:?} in {:?}", number, step, content);
            }
            prop_assert_eq!(content.matches(ending).count(), content.matches('\n').count(), "{:?}", content);
        }
    }
}
