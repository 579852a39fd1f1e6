//! `--max-seconds`.

use crate::project::{ADD, ARITHMETIC, Project, statuses};

#[test]
fn a_run_that_is_out_of_time_estimates_the_score_and_the_next_run_goes_on() {
    let functions: String = (0..40).map(|number| format!("pub fn f{number}(a: u8) -> u8 {{ a + 1 }}\n")).collect();
    let project = Project::library(&functions);
    let listing = project.fitcheck(&format!("list {ARITHMETIC}")).stdout;
    let mut by_id: Vec<(&str, usize)> =
        listing.lines().map(|line| line.split(' ').next().unwrap()).zip(0..40).collect();
    by_id.sort();
    // Every other mutant is killed. The one that comes last in the sample waits for longer than the run may take.
    let test = |(rank, &(_, number)): (usize, &(&str, usize))| {
        let reaction =
            ["panic!()", "", "std::thread::sleep(std::time::Duration::MAX)"][if rank == 39 { 2 } else { rank % 2 }];
        format!("#[test] fn t{number}() {{ if f{number}(1) != 2 {{ {reaction} }} }}\n")
    };
    let tests: String = by_id.iter().enumerate().map(test).collect();
    let project = project.with("src/lib.rs", functions + &tests);
    let run = |args: &str| project.fitcheck(&format!("{ARITHMETIC} --no-doc --no-explain --limit-factor 1000 {args}"));

    run("--max-seconds 0").expect(3, "raise --max-seconds");
    // A slow machine may need more than one try to get through the other mutants.
    let is_last_one_left = |seconds: &u32| {
        run(&format!("--max-seconds {seconds}"));
        project.report()["fitcheck"]["estimate"]["sample"] == 39
    };
    let seconds = [3, 10, 60].into_iter().find(is_last_one_left).unwrap();
    assert_eq!(statuses(&project.mutants()).iter().filter(|&&status| status == "Pending").count(), 1);
    run(&format!("--max-seconds {} --min-score 60", seconds + 1))
        .expect(1, "Estimated score: 51.3% ± 2.5")
        .expect(1, "Reused: 39 verdicts")
        .expect(1, "even with its margin of error");
}

#[test]
fn a_run_that_ends_in_time_is_a_usual_run() {
    let project = Project::library(ADD);
    project.fitcheck(&format!("{ARITHMETIC} --no-doc --max-seconds 9999")).expect(0, "Mutation score: 100.0%");
    assert!(project.report()["fitcheck"]["estimate"].is_null());
}
