//! The one rule for the symbolic links that skillgauge makes.

/// Whether a link at `path` in a folder stays within that folder, whatever other such links are beside it.
///
/// Its target may climb only at the start, through the real folders that hold the link. A later `..` could climb
/// from wherever another link has led.
pub fn stays_within(path: &str, target: &str) -> bool {
    let names: Vec<_> = target.split('/').filter(|name| !["", "."].contains(name)).collect();
    let climbs = names.iter().take_while(|name| **name == "..").count();
    let is_relative = !target.is_empty() && !target.starts_with('/');
    is_relative && climbs <= path.matches('/').count() && !names[climbs..].contains(&"..")
}

/// The target by which a link at `path` leads to `destination`. Both are paths within one folder.
pub fn target_for(path: &str, destination: &str) -> String {
    let mut from: Vec<_> = path.split('/').collect();
    from.pop();
    let to: Vec<_> = destination.split('/').filter(|name| !name.is_empty()).collect();
    let shared = from.iter().zip(&to).take_while(|(ours, theirs)| ours == theirs).count();
    let mut names = vec![".."; from.len() - shared];
    names.extend(&to[shared..]);
    if names.is_empty() { ".".to_owned() } else { names.join("/") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_may_climb_only_at_the_start_and_only_to_the_top() {
        for (path, target, stays) in [
            ("a", "b/c", true),
            ("a", ".", true),
            ("bin/a", "./../lib/", true),
            ("a", "..", false),
            ("bin/a", "../../b", false),
            ("bin/a", "b/../c", false),
            ("a", "/b", false),
        ] {
            assert_eq!(stays_within(path, target), stays, "{path} -> {target}");
        }
    }

    #[test]
    fn a_target_takes_the_shortest_way() {
        for (path, destination, target) in
            [("a/b/l", "a/c", "../c"), ("l", "a/c", "a/c"), ("a/l", "", ".."), ("a/l", "a", ".")]
        {
            assert_eq!(target_for(path, destination), target);
        }
    }
}
