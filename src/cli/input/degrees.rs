//! Angles as people write them: `60.5N`, `W 73°59'`, `60°00'36.5"N`, `10:30:00`.

/// An angle, and its axis if a hemisphere says so: 0 for longitude, 1 for latitude.
pub fn parse(text: &str) -> Option<(f64, Option<usize>)> {
    let is_hemisphere = |c: char| "NSEWnsew".contains(c);
    // In `10d30m15s` the last letter is the seconds.
    let is_seconds = text.ends_with('s') && text.contains('m');
    let before = text.chars().next().filter(|&c| is_hemisphere(c));
    let after = text.chars().next_back().filter(|&c| is_hemisphere(c) && !is_seconds);
    let (hemisphere, rest) = match (before, after) {
        (Some(letter), _) => (Some(letter), &text[1..]),
        (None, Some(letter)) => (Some(letter), &text[..text.len() - 1]),
        (None, None) => (None, text),
    };
    let (is_negative, rest) = match rest.trim().strip_prefix(['-', '\u{2212}']) {
        Some(_) if hemisphere.is_some() => return None,
        Some(rest) => (true, rest),
        None => (false, rest.trim().trim_start_matches('+')),
    };

    // Each number has the mark of its own place, if any: `60°30"` is not half past sixty.
    let marks = ["°º˚d:-", "'′’´m:-", "\"″”'′’´s"];
    let is_digit = |c: char| c.is_ascii_digit() || c == '.' || c == ',';
    let (mut rest, mut angle, mut is_whole) = (rest, 0.0, true);
    for (marks, parts) in marks.into_iter().zip([1.0, 60.0, 3600.0]) {
        let (digits, tail) = rest.split_at(rest.find(|c| !is_digit(c)).unwrap_or(rest.len()));
        let number: f64 = digits.replace(',', ".").parse().ok()?;
        if !is_whole || parts > 1.0 && number > 60.0 {
            return None;
        }
        (angle, is_whole) = (angle + number / parts, number.fract() == 0.0);
        rest = tail.trim_start_matches(|c: char| c.is_whitespace() || marks.contains(c));
        if rest.is_empty() {
            break;
        }
    }
    // Bare numbers between spaces or dashes could as well be thousands, a pair or a range.
    let is_marked = hemisphere.is_some() || text.contains(['°', 'º', '˚', 'd', ':']);
    let hemisphere = hemisphere.map(|letter| letter.to_ascii_uppercase());
    let sign = if is_negative || matches!(hemisphere, Some('S' | 'W')) { -1.0 } else { 1.0 };
    let axis = hemisphere.map(|letter| usize::from("NS".contains(letter)));
    (rest.is_empty() && is_marked).then_some((sign * angle, axis))
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn each_spelling_is_the_same_angle() {
        for text in ["10°30'45\"W", "W 10 30 45", "10° 30.75′ w", "10,5125W", "10-30-45.0W"] {
            assert_eq!(parse(text), Some((-10.5125, Some(0))), "{text}");
        }
        for text in ["-10°30'45''", "−10.5125°", "-10:30:45", "-10d30m45s"] {
            assert_eq!(parse(text), Some((-10.5125, None)), "{text}");
        }
        assert_eq!(parse("-0°30'"), Some((-0.5, None)));
        assert_eq!(parse("S0°30'"), Some((-0.5, Some(1))));
    }

    #[test]
    fn what_has_no_single_reading_is_no_angle() {
        for text in ["-10S", "10°75'", "10.5°30'", "10°30\"", "10 30", "N", "N10E", "1:2:3:4"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
