//! The order of the agents: each under its hitcher, and the branches that need a person first.

use crate::model::id::HitchId;
use crate::model::story::Tone;
use crate::team::{Member, Row};

/// Deeper agents are not indented further.
const MAX_DEPTH: usize = 5;

pub struct Node {
    pub row: Row,
    pub mail: usize,
    /// The lines that lead to its name.
    pub branch: String,
    /// Those that pass by beneath it.
    pub trunk: String,
}

struct Branch {
    member: Member,
    /// That of its most urgent agent; the lowest comes first.
    rank: u8,
    children: Vec<Branch>,
}

/// `members` are oldest first, which is the order of equals.
pub fn arrange(mut members: Vec<Member>) -> Vec<Node> {
    let ids: Vec<_> = members.iter().map(|member| member.row.hitch_id.clone()).collect();
    for member in &mut members {
        member.row.hitched_by.take_if(|hitcher| !ids.contains(hitcher));
    }
    let mut nodes = Vec::new();
    flatten(grow(None, &mut members), None, &mut nodes);
    nodes
}

fn grow(hitcher: Option<&HitchId>, rest: &mut Vec<Member>) -> Vec<Branch> {
    let hitched: Vec<_> = rest.extract_if(.., |it| it.row.hitched_by.as_ref() == hitcher).collect();
    let branch = |member: Member| {
        let children = grow(Some(&member.row.hitch_id), rest);
        let rank = children.iter().map(|child| child.rank).fold(rank(&member.row), u8::min);
        Branch { member, rank, children }
    };
    let mut branches: Vec<_> = hitched.into_iter().map(branch).collect();
    branches.sort_by_key(|branch| branch.rank);
    branches
}

fn rank(row: &Row) -> u8 {
    match row.standing().1 {
        _ if row.needs_a_person() => 0,
        Tone::Warning => 1,
        _ => 2,
    }
}

fn flatten(branches: Vec<Branch>, above: Option<&str>, nodes: &mut Vec<Node>) {
    let count = branches.len();
    for (Branch { member: Member { row, mail }, children, .. }, nth) in
        branches.into_iter().zip(1..)
    {
        let (fork, past) = if nth == count { ("└ ", "  ") } else { ("├ ", "│ ") };
        let lead = |last| {
            let above = above.map(|above| above.chars().take(2 * MAX_DEPTH).collect::<String>());
            above.map_or_default(|above| above + last)
        };
        let (branch, stem) = (lead(fork), lead(past));
        let trunk = if children.is_empty() { stem.clone() } else { format!("{stem}│") };
        nodes.push(Node { row, mail, branch, trunk });
        flatten(children, Some(&stem), nodes);
    }
}
