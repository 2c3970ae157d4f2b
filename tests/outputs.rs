//! What the program does when its output cannot be written, or is no plain file.
#![cfg(all(feature = "cli", target_os = "linux"))]

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::common::desk::Desk;

const PRINTING: [&str; 8] = [
    "solve dispatch.lp",
    "verify dispatch.lp answer.json",
    "dual dispatch.lp",
    "svm train rings.txt new.model",
    "svm predict rings.txt rings.model labels",
    "svm scale rings.txt",
    "completions bash",
    "--help",
];

const WRITING: [(&str, &str); 8] = [
    ("solve dispatch.lp -o", "old.json"),
    ("solve workshop.mps --plot", "old.svg"),
    ("dual dispatch.lp -o", "old.lp"),
    ("convert dispatch.lp", "old.mps.gz"),
    ("svm train rings.txt", "old.model"),
    ("svm tune -c 1 -g 1 rings.txt", "old.model"),
    ("svm predict rings.txt rings.model", "old.csv"),
    ("svm scale rings.txt -s", "old.ranges"),
];

fn desk() -> Desk {
    let desk = Desk::new();
    desk.run("solve dispatch.lp -o answer.json", 0);
    desk.run("svm train rings.txt rings.model", 0);
    desk
}

#[test]
fn a_full_standard_output_is_an_error_and_a_closed_one_is_none() {
    let desk = desk();
    for command in PRINTING {
        assert!(
            desk.shell(&format!("karush {command} > /dev/full"), 2)
                .1
                .contains("cannot write to standard output")
        );
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = desk.command(command).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{command}: {output:?}");
    }
}

/// A limit of 0 on the size of files fails each write as a full disk does.
#[test]
fn a_full_disk_leaves_the_old_file_whole_and_no_other() {
    let desk = desk();
    let count = || fs::read_dir(desk.path("")).unwrap().count();
    for (command, name) in WRITING {
        desk.put(name, "old");
        let before = count();
        let message = desk.shell(&format!("ulimit -f 0; karush {command} {name}"), 2).1;
        assert!(message.starts_with(&format!("karush: {name}: cannot write it")), "{message}");
        assert_eq!((&*desk.get(name), count()), ("old", before), "{command}");
    }
}

#[test]
fn a_missing_folder_is_found_before_the_input_is_read() {
    let desk = desk();
    for (command, name) in WRITING.into_iter().filter(|(command, _)| !command.ends_with("--plot")) {
        let message = desk
            .run(
                &format!(
                    "{} nowhere/{name}",
                    command.replace("dispatch", "absent").replace("rings.txt", "absent")
                ),
                2,
            )
            .1;
        assert!(message.starts_with(&format!("karush: nowhere/{name}: cannot write it")), "{message}");
    }
}

#[test]
fn a_file_keeps_its_links_and_its_permissions() {
    let desk = Desk::new();
    symlink("real.lp", desk.path("link.lp")).unwrap();
    desk.run("convert workshop.mps link.lp", 0);
    fs::set_permissions(desk.path("real.lp"), Permissions::from_mode(0o640)).unwrap();
    desk.run("convert dispatch.lp link.lp", 0);
    assert!(desk.path("link.lp").is_symlink() && desk.get("real.lp").contains("coal"));
    let real = fs::metadata(desk.path("real.lp")).unwrap();
    assert_eq!(real.mode() & 0o777, 0o640);

    // Root may write to any file.
    fs::set_permissions(desk.path("real.lp"), Permissions::from_mode(0o440)).unwrap();
    desk.run("convert workshop.mps real.lp", if real.uid() == 0 { 0 } else { 2 });
    assert_eq!(desk.get("real.lp").contains("coal"), real.uid() != 0);
}

#[test]
fn hard_links_stay_one_file_and_survive_a_full_disk() {
    let desk = Desk::with(&[("a.lp", "old")]);
    fs::hard_link(desk.path("a.lp"), desk.path("b.lp")).unwrap();
    desk.shell("ulimit -f 0; karush convert dispatch.lp a.lp", 2);
    assert_eq!(desk.get("b.lp"), "old");
    // The file grows, and then shrinks.
    for input in ["dispatch.lp", "workshop.mps"] {
        ["a.lp", "alone.lp"].iter().for_each(|name| _ = desk.run(&format!("convert {input} {name}"), 0));
        assert_eq!(desk.get("b.lp"), desk.get("alone.lp"));
    }
    assert!(desk.run("dual a.lp -o b.lp", 2).1.contains("also reads"));
}

#[test]
fn a_file_keeps_its_access_control_list() {
    const LIST: &str = "system.posix_acl_access";
    // The owner, the user 4321, the group, the mask and all others, with what each may do.
    let entries =
        [(1_u16, 6_u16, u32::MAX), (2, 4, 4321), (4, 0, u32::MAX), (16, 4, u32::MAX), (32, 0, u32::MAX)];
    let bytes = entries
        .map(|(tag, rights, id)| [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
    let list = [2_u32.to_le_bytes().to_vec(), bytes.concat()].concat();
    let desk = Desk::with(&[("listed.lp", "old"), ("plain.lp", "old")]);
    if let Err(error) = xattr::set(desk.path("listed.lp"), LIST, &list) {
        return assert_eq!(error.kind(), std::io::ErrorKind::Unsupported);
    }
    desk.run("convert dispatch.lp listed.lp", 0);
    assert_eq!(xattr::get(desk.path("listed.lp"), LIST).unwrap(), Some(list.clone()));
    xattr::set(desk.path(""), "system.posix_acl_default", &list).unwrap();
    desk.run("convert dispatch.lp plain.lp", 0);
    assert_eq!(xattr::get(desk.path("plain.lp"), LIST).unwrap(), None);
}

#[test]
fn a_member_of_the_group_leaves_the_owner_and_the_group() {
    let desk = Desk::with(&[("shared.lp", "old")]);
    // Only root can set this up.
    if chown(desk.path("shared.lp"), Some(4321), Some(4000)).is_err() {
        return;
    }
    fs::copy(env!("CARGO_BIN_EXE_karush"), desk.path("program")).unwrap();
    fs::set_permissions(desk.path(""), Permissions::from_mode(0o777)).unwrap();
    fs::set_permissions(desk.path("shared.lp"), Permissions::from_mode(0o660)).unwrap();
    // A thread that forked during the copy may still hold it open, which would make it too busy to run.
    let mut command = Command::new("sh");
    command.args(["-c", "cp program own && ./own convert dispatch.lp shared.lp"]);
    assert!(command.current_dir(desk.path("")).uid(4322).gid(4000).status().unwrap().success());
    let after = fs::metadata(desk.path("shared.lp")).unwrap();
    assert_eq!((after.uid(), after.gid(), after.mode() & 0o777), (4321, 4000, 0o660));
    assert!(desk.get("shared.lp").contains("coal"));
}

#[test]
fn standard_output_is_added_to_and_never_replaced() {
    let desk = desk();
    desk.put("log", "earlier\n");
    let report = desk.shell("karush svm predict rings.txt rings.model /dev/stdout >> log", 0).1;
    let log = desk.get("log");
    assert!(
        log.starts_with("earlier\n") && log.lines().count() == 81 && report.contains("Accuracy"),
        "{log}"
    );
    assert_eq!(desk.run("svm train rings.txt /dev/stdout", 0).0, desk.get("rings.model"));
    desk.shell(
        "karush solve dispatch.lp -o /dev/stdout > piped.json && karush verify dispatch.lp piped.json",
        0,
    );
    for command in ["solve dispatch.lp -o", "svm train rings.txt", "svm predict rings.txt rings.model"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = desk.command(&format!("{command} /dev/stdout")).stdout(writer).output().unwrap();
        assert!(output.status.success(), "{command}: {output:?}");
    }
    assert!(desk.run("solve dispatch.lp -o -", 2).1.contains("/dev/stdout") && !desk.path("-").exists());
}

#[test]
fn what_would_not_fit_in_memory_is_refused() {
    let desk = Desk::new();
    desk.put("cone.cbf", "VER\n3\nOBJSENSE\nMIN\nVAR\n2000000 1\nQ 2000000\n");
    desk.put("rows.txt", &"1 1:1\n".repeat(5_000_000));
    for command in ["solve --threads 1 cone.cbf", "svm train --threads 1 rows.txt"] {
        let message = desk.shell(&format!("ulimit -v 1000000; karush {command}"), 2).1;
        assert!(message.contains("GB of memory"), "{message}");
    }
}

#[test]
fn many_cones_under_any_cap_on_memory_are_solved_or_refused() {
    let costs = String::from_iter((0..30_000).map(|k| format!("{} 1\n", 3 * k)));
    let cones = "EXP 3\n".repeat(30_000);
    let file = format!("VER\n3\nOBJSENSE\nMIN\nVAR\n90000 30000\n{cones}OBJACOORD\n30000\n{costs}");
    let desk = Desk::with(&[("cones.cbf", &file)]);
    let mut statuses = Vec::from_iter([120, 170, 200, 230, 260, 300, 340].map(|megabytes| {
        let line = format!("ulimit -v {megabytes}000; karush solve --max-iter 2 cones.cbf; echo $? >&2");
        desk.shell(&line, 0).1.lines().last().unwrap().to_owned()
    }));
    statuses.dedup();
    assert_eq!(statuses, ["2", "1"]);
}

#[test]
fn training_under_any_cap_on_memory_ends_or_is_refused() {
    let row = |k: u32| format!("{} 1:{} 2:{}\n", k % 2, k % 97, k % 101);
    let desk = Desk::with(&[("rows.txt", &String::from_iter((0..100_000).map(row)))]);
    let mut statuses = Vec::from_iter([60, 90, 130, 180, 250, 400].map(|megabytes| {
        let line =
            format!("ulimit -v {megabytes}000; karush svm train --time-limit 0.1 rows.txt; echo $? >&2");
        desk.shell(&line, 0).1.lines().last().unwrap().to_owned()
    }));
    statuses.dedup();
    assert_eq!(statuses, ["2", "1"]);
}

#[test]
fn many_small_cones_are_solved_or_refused_under_any_limit() {
    let desk = Desk::new();
    desk.put("cones.cbf", &format!("VER\n3\nOBJSENSE\nMIN\nVAR\n90000 30000\n{}", "EXP 3\n".repeat(30_000)));
    for megabytes in (60..=220).step_by(20) {
        let line = format!(
            "ulimit -v {megabytes}000; karush solve --threads 1 --max-iter 1 cones.cbf; test $? -le 2"
        );
        let (summary, message) = desk.shell(&line, 0);
        assert!(summary.starts_with("status") || message.contains("GB of memory"), "{megabytes}: {message}");
    }
}

#[test]
fn short_files_take_little_memory() {
    let rows = String::from_iter((0..20_000).map(|k| format!(" r{k}: [ x{k}^2 ] <= 4\n")));
    let powers = format!("POWCONES\n1 50000\n50000\n{}", "1\n".repeat(50_000));
    let cones = format!("VER\n3\n{powers}VAR\n9 9000\n{}", "@0:POW 50000\n".repeat(9000));
    let desk = Desk::with(&[("rows.lp", &format!("max\n x0 + x1\nst\n{rows}end\n")), ("cones.cbf", &cones)]);
    let summary = desk.shell("ulimit -v 1000000; karush solve --threads 1 --json rows.lp", 0).0;
    let report: serde_json::Value = serde_json::from_str(&summary).unwrap();
    crate::common::assert_near(report["objective"].as_f64().unwrap(), 4.0, 1e-6);
    assert!(desk.shell("ulimit -v 1000000; karush solve cones.cbf", 2).1.contains("sizes add up to"));
}
