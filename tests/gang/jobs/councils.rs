//! Councils of scripted seats.

use serde_json::{Value, json};

use super::{Job, World, world};

const THREE: &str = "sim:red,sim:green,sim:blue";

/// Each seat writes a word that does not give it away.
const WORD: &str = "case $seat in red) word=apple;; green) word=pear;; *) word=plum;; esac";

/// A council in which every seat adds its word, and the other tasks run these `case` branches.
fn council(branches: &str) -> World {
    let mut world = world();
    let work = "echo $word > fruit; gang task done --summary \"By $seat\"";
    world.by_task(&format!("{WORD}\ncase $task in {branches}\ncandidate-*) {work};; esac"));
    world
}

impl Job<'_> {
    pub(super) fn entrant(&self, seat: &str) -> Value {
        let council = self.show()["council"].take();
        council["candidates"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["seat"] == seat)
            .unwrap()
            .clone()
    }

    pub(super) fn seats_of(&self, kind: &str) -> Vec<String> {
        let job = self.show();
        let tasks = job["tasks"].as_array().unwrap().iter().filter(|task| task["kind"] == kind);
        tasks.map(|task| task["seat"].as_str().unwrap().to_owned()).collect()
    }
}

#[test]
fn a_split_vote_calls_a_third_judge_and_the_record_follows_the_seat() {
    let world = council(
        "judge-1) gang task vote --rank $(rank apple pear plum) --reason Crisp;;
         judge-*) gang task vote --rank $(rank pear plum apple) --defect \"$(rank apple): sour\";;
         follow-up) cat fruit > more; gang task done;;",
    );
    let job =
        world.start("council", ["Pick a fruit", "--seats", THREE, "--check", "test -s fruit"]);
    job.ready();
    let mut judges = job.seats_of("judge");
    judges.sort();
    assert_eq!(judges, ["sim:blue", "sim:green", "sim:red"]);
    let (red, council) = (job.entrant("sim:red"), job.show()["council"].take());
    assert_eq!(council["winner"], job.entrant("sim:green")["task"]);
    assert_eq!([&red["firsts"], &red["points"]], [1, 2]);
    assert_eq!(
        council["defects"][1],
        json!({"number": 2, "of": red["task"], "text": "sour", "closure": null})
    );

    let pane = world.console((140, 50), "gang top");
    world.see(&pane, "1 job needs you →");
    world.keys(&pane, ["Right"]);
    for text in ["3 authored, 3 passing, 3 vote(s)", "sim:green  won", "dissent of judge-1"] {
        world.see(&pane, text);
        assert!(job.to("show").run().ok().stdout.contains(text));
    }

    // Before the landing the job grows, and after it a new one begins.
    assert_eq!(job.to("follow-up").args(["Copy it"]).run().ok().stdout.trim(), job.id);
    job.land();
    assert_eq!([world.read("work/fruit"), world.read("work/more")], ["pear\n", "pear\n"]);
    job.to("rate").args(["4"]).run().ok();
    assert!(job.to("clean").run().exits(3).stderr.contains("commits that are not merged"));
    job.to("clean").args(["--discard"]).run().ok();
    world.commit("work", "fruit", "quince\n");
    let sequel = world.start("job", ["follow-up", &job.id, "Copy it again"]);
    sequel.land();
    assert_eq!(
        (world.read("work/more"), sequel.seats_of("work")),
        ("quince\n".into(), vec!["sim:green".into()])
    );

    let record = |seat| ["councils", "wins", "ratings"].map(|key| world.seat(seat)[key].take());
    assert_eq!(record("sim:green"), [json!(1), json!(1), json!([4])]);
    assert_eq!(record("sim:red"), [json!(1), json!(0), json!([])]);
    assert!(world.gang(["seats"]).run().ok().stdout.contains("won 1 of 1  rated 4.0 in 1"));
}

#[test]
fn nothing_that_a_judge_or_a_chair_is_given_names_an_author() {
    let pry = "{ pwd; find . ; grep -r . _candidates; gang task show; git status; git log
        for command in roster seats log queue \"job show ${job}\" \"job log ${job}\" 'job list' \\
            \"status candidate-1-${job}\" \"capture candidate-1-${job}\"; do gang $command; done
        gang task vote --rank A,A; gang task done
        echo first $(cat _candidates/A/fruit); } > ~/$task 2>&1";
    let world = council(&format!(
        "judge-*) {pry}; gang task vote --rank $(rank plum pear apple) --defect Soft;;
         chair) {pry}; gang task vote --rank $(rank plum) --close '1: Fine' --close '2: Fine';;
         review-*) gang task done;;"
    ));
    world.commit("work", ".gitattributes", "* export-ignore\n");
    let job = world.start("council", ["Pick a fruit", "--seats", THREE, "--chair"]);
    job.ready();
    assert_eq!(job.seats_of("judge").len(), 2);

    let seen = ["judge-1", "judge-2", "chair"].map(|task| world.read(format!("home/{task}")));
    let mut prompts = world.sim_prompts();
    prompts.retain(|prompt| prompt.contains("The candidates:"));
    assert_eq!(prompts.len(), 3);
    let names =
        regex::Regex::new(r"\b(sim|red|green|blue)\b|candidate-\d|gang/j|By |/[ABC]/\.git\b")
            .unwrap();
    for text in seen.iter().chain(&prompts) {
        assert!(!names.is_match(text), "{:?} in {text}", names.find(text));
    }
    for text in &seen {
        assert_eq!(text.matches("this would show whose work you are judging").count(), 9, "{text}");
        assert!(["apple", "pear", "plum"].iter().all(|it| text.contains(&format!("/fruit:{it}"))));
    }
    let first = seen.each_ref().map(|text| text.lines().last().unwrap());
    assert!(first[0] != first[1] && first[1] != first[2], "{first:?}");
}

#[test]
fn another_seat_takes_over_from_a_judge_and_no_commit_names_an_author() {
    let world = council(
        "candidate-*) echo $word > fruit; git add fruit
             git -c user.name=$seat -c user.email=$seat commit -qm \"By $seat\"
             touch more; gang task done --summary \"By $seat\";;
         judge-1) mkdir ~/once && exec gang task fail 'Too hard'; git log --all > ~/history
             gang task vote --rank $(rank pear apple);;
         judge-2) gang task vote --rank $(rank pear apple);;",
    );
    let job = world.start("council", ["Pick a fruit", "--seats", "sim:red,sim:green"]);
    job.land();
    assert_eq!(job.entries("task_moved")[0]["text"], "to sim:green, because sim:red gave up");
    let history = world.read("home/history");
    assert_eq!(history.matches("Pick a fruit").count(), 2, "{history}");
    assert!(!history.contains("red") && !history.contains("green"), "{history}");
    assert_eq!(world.git("work", "ls-files"), "README\nfruit\nmore");
}

#[test]
fn a_winner_that_ignores_its_defects_is_shown_up() {
    let world = council(
        "judge-*) gang task vote --rank $(rank pear apple) --defect Soft;;
         chair) gang task vote --rank $(rank pear) --fix 1 --close '2: The same';;
         review-*) gang task show > ~/review; gang task done;;",
    );
    let job = world.start("council", ["Pick", "--seats", "sim:red,sim:green", "--chair"]);
    let printed = job.to("watch").run().ok().stdout;
    assert!(printed.contains("Soft (sent to its author, who changed nothing)"), "{printed}");
    assert!(world.read("home/review").contains("Its author then changed nothing."));
}

#[test]
fn a_candidate_is_shown_no_rivals_work() {
    let world = council(
        "candidate-2) for command in log \"job show $job\" \"job log $job\" \"capture candidate-1-$job\"
             do gang $command; done > ~/seen 2>&1; echo $word > fruit; gang task done;;
         judge-*) gang task vote --rank $(rank pear apple);;",
    );
    world.start("council", ["Pick a fruit", "--seats", "sim:red,sim:green"]).ready();
    let seen = world.read("home/seen");
    assert_eq!(seen.matches("this would show the other candidates' work").count(), 4, "{seen}");
}

#[test]
fn a_chair_overrules_with_a_reason_and_another_seat_verifies() {
    let mut world = world();
    world.by_task(&format!(
        "{WORD}\ncase $task in
         candidate-*) echo $word >> fruit; gang task done;;
         judge-1) gang task vote --rank $(rank apple pear plum) --defect \"$(rank pear): Only one\";;
         judge-2) gang task vote --rank $(rank apple pear plum) --defect \"$(rank pear): Too green\";;
         chair) gang task vote --rank $(rank pear) --fix 7 2> ~/refusal
                gang task vote --rank $(rank pear) --reason Riper --fix 1 --close '2: It ripens';;
         review-*) gang task show > ~/review; gang task done;; esac"
    ));
    let job = world.start("council", ["Pick a fruit", "--seats", THREE, "--chair"]);
    job.land();
    let refusal = world.read("home/refusal");
    for fault in ["give a reason", "no defect 7", "close defect 1", "close defect 2"] {
        assert!(refusal.contains(fault), "{refusal}");
    }
    assert_eq!(world.read("work/fruit"), "pear\npear\n");
    let review = world.read("home/review");
    assert!(
        review.contains("told to put right:\n- Only one\n\n")
            && !review.contains("changed nothing")
    );
    let (chair, verifier) = (job.seats_of("chair"), job.seats_of("review"));
    assert!(verifier.len() == 1 && verifier != chair && verifier != ["sim:green"], "{verifier:?}");
    assert!(job.to("show").run().ok().stdout.contains("Too green (closed: It ripens)"));
}

#[test]
fn a_claim_without_a_change_neither_wins_nor_finishes() {
    let mut world = world();
    world.by_task(
        "case $seat in
         red) gang task done --summary 'All done';;
         green) echo 'All done' > claim; gang task done --answer claim || { rm claim; gang task done; };;
         blue) echo plum > fruit; gang task done;; esac",
    );
    let job = world.start("council", ["Add a fruit", "--seats", THREE]);
    job.ready();
    let placings = ["sim:red", "sim:green", "sim:blue"].map(|it| job.entrant(it)["placing"].take());
    assert_eq!(placings, ["out", "out", "won"]);
    job.to("resume").run().ok();
    job.land();

    let job = world.start("council", ["Add more", "--seats", "sim:red,sim:green"]);
    job.stops(3);
    let (council, sent_back) = (job.show()["council"].take(), job.entries("report_refused"));
    assert_eq!([&council["authored"], &council["passing"]], [0, 0]);
    assert!(sent_back.len() == 2 && sent_back.iter().all(|it| it["text"] == "nothing was changed"));
    let job = world.start("goal", ["Add more", "--seats", "sim:green"]);
    job.stops(3);
    job.to("diff").run().exits(3);
}

#[test]
fn an_answer_is_printed_followed_up_and_put_away() {
    let mut world = world();
    world.write("secret", "x");
    world.by_task(&format!(
        "{WORD}\ncase $task in
         candidate-*) gang task done --answer ~/../secret 2> ~/refusal
                      touch stray answer; gang task done 2> ~/$task
                      echo x > answer; gang task done --answer answer 2>> ~/$task; rm stray
                      printf '\\357\\273\\277Take the %s.\\r\\n' $word > answer; gang task done --answer answer;;
         judge-*) gang task vote --rank $(rank pear apple) --defect Pricey;; esac"
    ));
    let job = world.start("goal", ["Which fruit?", "--seats", "sim:red,sim:green"]);
    let printed = job.to("watch").run().ok().stdout;
    assert!(printed.contains("Pricey\n\nTake the pear.\n"), "{printed}");
    assert!(world.read("home/refusal").contains("inside your directory"));
    let refusals = world.read("home/candidate-1");
    assert!(refusals.contains("to answer a question") && refusals.contains("worktree has changes"));
    for verb in ["land", "diff"] {
        assert!(job.to(verb).run().exits(3).stderr.contains("ended in an answer"));
    }
    job.to("clean").run().ok();
    assert_eq!([&job.show()["state"], &job.show()["answer"]], ["ready", "Take the pear."]);
    assert_eq!(world.git("work", "worktree list").lines().count(), 1);

    let sequel = world.start("job", ["follow-up", &job.id, "And in winter?"]);
    sequel.stops(0);
    let told = |prompt: &&String| prompt.contains("in winter") && prompt.contains("Take the pear.");
    assert_eq!(world.sim_prompts().iter().filter(told).count(), 4);
}

#[test]
fn a_council_whose_runner_dies_at_every_step_repeats_no_finished_task() {
    let world = council("judge-*) gang task vote --rank $(rank pear apple);;");
    let council =
        world.gang(["council", "Pick", "--seats", "sim:red,sim:green", "--check", "true"]);
    let id = council.env("GANG_CRASH_AT", "job-recorded").run().ok().stdout.trim().to_owned();
    let job = Job { world: &world, id };
    job.outlive_its_runners();
    job.land();
    assert_eq!(world.read("work/fruit"), "pear\n");
    // An agent that is being hitched as its runner dies may be replaced, at the cost of a prompt.
    let log = job.log();
    let mut endings = log.iter().enumerate().collect::<Vec<_>>();
    endings.retain(|(_, entry)| entry["type"] == "task_accepted" || entry["type"] == "voted");
    assert_eq!(endings.len(), 4);
    for (place, ending) in endings {
        let restarts = |it: &Value| it["type"] == "worker_started" && it["task"] == ending["task"];
        assert!(!log[place..].iter().any(restarts), "{ending}");
    }
}

#[test]
fn seats_work_at_once_and_so_do_judges() {
    // Nobody can finish until all of its kind have begun.
    let meet = |count| {
        format!(
            "mkdir -p ~/$kind/$task; until [ $(ls ~/$kind | wc -l) = {count} ]; do sleep 0.1; done"
        )
    };
    let mut world = world();
    world.by_task(&format!(
        "kind=${{task%-*}}; case $kind in
         candidate) {}; echo is-$seat > fruit; gang task done;;
         judge) {}; gang task vote --rank $(rank is-a is-b is-c is-d is-e);; esac",
        meet(5),
        meet(2)
    ));
    let job = world.start("council", ["Pick", "--seats", "sim:a,sim:b,sim:c,sim:d,sim:e"]);
    job.land();
    assert_eq!(world.read("work/fruit"), "is-a\n");
}
