//! Listing, showing and syncing projects.

use super::world;

#[test]
fn the_repository_around_the_directory_is_a_project() {
    let world = world();
    world.write("work/sub/new", "");
    let project =
        |verb| world.gang(["project", verb]).cwd(world.path("work/sub")).run().ok().stdout;
    assert_eq!(project("list"), "work  work\n");
    assert_eq!(project("status"), "work\tmain\t1 uncommitted\tno upstream\n");
    world.gang(["project", "show", "nothing"]).run().exits(3);
}

#[test]
fn sync_clones_and_fast_forwards_and_never_overwrites() {
    let world = world();
    let text = format!(
        "\u{feff}project: {{\r\n instructions: \"Be brief\"\r\n repos: api: {{path: \"~/api\", url: {:?}, base: \"main\"}}\r\n}}\r\n",
        world.path("work")
    );
    world.write("config/projects/shop.cue", text);
    let project = |verb| world.gang(["project", verb, "shop"]).run();
    assert!(project("show").ok().stdout.contains("Be brief"));
    assert!(project("status").exits(3).stderr.contains("gang project sync"));
    assert_eq!(project("sync").ok().stdout, "api\tcloned\n");

    world.commit("work", "README", "two\n");
    world.write("home/api/README", "mine\n");
    assert!(project("sync").exits(3).stderr.contains("in the way: README"));
    assert_eq!(project("status").ok().stdout, "api\tmain\t1 uncommitted\t0 ahead, 1 behind\n");
    world.git("home/api", "checkout README");
    project("sync").ok();
    assert_eq!(world.read("home/api/README"), "two\n");

    world.commit("work", "theirs", "");
    world.commit("home/api", "ours", "");
    assert!(project("sync").exits(3).stderr.contains("diverged"));

    world.write("config/projects/shop.cue", "project: repos: api: {path: \"/a\", check: []}");
    assert!(project("show").exits(1).stderr.contains("shop.cue:1"));
}

#[test]
fn a_project_is_found_or_faulted_and_never_passed_over() {
    let world = world();
    world.git("work", "worktree add --quiet ../linked");
    world.write("work/sub/file", "");
    let define = |path: &str| {
        let path = world.path(path).display().to_string();
        world.project(serde_json::json!({"repos": {"r": {"path": path, "checks": ["make"]}}}));
    };
    let show = |dir: &str| world.gang(["project", "show"]).cwd(world.path(dir)).run();
    define("work ");
    assert!(["work", "linked"].iter().all(|dir| show(dir).ok().stdout.contains("make")));
    define("work/sub");
    assert!(show("work").exits(3).stderr.contains("not the top"));
    std::fs::rename(
        world.path("config/projects/shop.cue"),
        world.path("config/projects/my shop.cue"),
    )
    .unwrap();
    assert!(show("work").exits(3).stderr.contains("my shop.cue is no project's name"));
}
