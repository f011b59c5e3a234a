//! What a script can count on when things go wrong.

use std::process::Stdio;

use crate::Folder;

#[test]
fn a_failed_run_keeps_the_old_file_and_leaves_no_other() {
    let folder = Folder::new();
    folder.write("broken.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n");
    folder.write("old", "precious");
    for command in ["render", "bake"] {
        folder.assert_refused(&format!("{command} broken.obj -o old"), &["broken.obj", "line 4"]);
    }
    folder.assert_refused("bake sheets.obj -o sheets.obj", &["names a mesh file"]);
    assert_eq!((folder.read("old"), folder.0.read_dir().unwrap().count()), (b"precious".to_vec(), 3));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::new();
    folder.write("rays.csv", format!("ox,oy,oz,dx,dy,dz\n{}", "1,1,-1,0,0,1\n".repeat(50_000)));
    let mut command = folder.command("cast sheets.obj rays.csv");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn input_past_a_limit_is_refused_at_once() {
    let folder = Folder::new();
    folder.write("huge.off", "OFF\n1000000000 1 0\n");
    folder.assert_refused("inspect huge.off", &["huge.off", "limit"]);
    folder.assert_refused("inspect terrain:900m", &["limit"]);
    folder.assert_refused("bench collide --bodies 9m", &["limit"]);
}

#[test]
fn completions_know_the_options() {
    assert!(Folder::new().run("completions bash").contains("--builder"));
}
