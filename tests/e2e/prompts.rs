//! Each role's whole first request. After a change, run with `UPDATE_SNAPSHOTS=1`, and read the diff.

use std::path::Path;

use crate::rig::*;
use crate::team::{delegate, project};

#[track_caller]
fn snapshot(project: &Project, role: &str) -> Call {
    let (call, folder) = (
        project.model.next(),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/e2e/snapshots"),
    );
    let (file, request) = (folder.join(format!("{role}.json")), format!("{:#}\n", call.body));
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&file, &request).unwrap();
    }
    assert_eq!(request, std::fs::read_to_string(file).unwrap(), "{role}");
    assert!(call.raw.len() < 6 * 1024, "{role} takes {} bytes", call.raw.len());
    call
}

#[test]
fn every_role_sends_the_request_that_was_last_reviewed() {
    let project = project();
    project.configure(json!({ "planApproval": "always", "planReviewer": "mid" }));
    let mut editor = Editor::attended(&project);
    for (role, params) in [
        ("chat", json!("Hello")),
        ("solo", json!("Fix b.py")),
        ("ask", json!({ "prompt": "What is B?", "mode": "ask" })),
        ("preview", json!({ "prompt": "Fix b.py", "plan": true })),
    ] {
        let started = editor.begin(params);
        snapshot(&project, role).say("Done.");
        editor.end(&started);
    }
    crate::team::begin(&mut editor);
    snapshot(&project, "planner").calls(&[delegate("A", &[], &[])]);
    snapshot(&project, "critic").say("Fine.");
    editor.decide("once");
    snapshot(&project, "manager").calls(&[delegate("W", &[], &[])]);
    snapshot(&project, "worker");
}
