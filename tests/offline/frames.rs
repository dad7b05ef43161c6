use cronjob_exporter::model::{Resource, Uid};
use cronjob_exporter::source::cluster::frames::{Decoder, Frame, Identity, MAX_OBJECT_BYTES, Malformed};
use cronjob_exporter::source::cluster::json::JsonDecoder;
use cronjob_exporter::source::wire::Object;
use proptest::prelude::*;

use crate::support::seeded;

pub fn field(tag: u8, content: &[u8]) -> Vec<u8> {
    let mut bytes = vec![tag << 3 | 2];
    prost::encode_length_delimiter(content.len(), &mut bytes).unwrap();
    [&bytes, content].concat()
}

pub fn envelope(content: &[u8]) -> Vec<u8> {
    [b"k8s\0".to_vec(), field(1, b"type"), field(2, content), field(3, b"")].concat()
}

fn list(items: &[Vec<u8>]) -> Vec<u8> {
    envelope(&[field(1, &field(2, b"42")), items.iter().flat_map(|item| field(2, item)).collect()].concat())
}

pub fn event(kind: &str, object: &[u8]) -> Vec<u8> {
    let event = [field(1, kind.as_bytes()), field(2, &field(1, &envelope(object)))].concat();
    [&(event.len() as u32).to_be_bytes()[..], &event].concat()
}

fn object(bytes: &[u8], deleted: bool) -> Frame {
    Frame::Object { bytes: bytes.to_vec().into(), deleted }
}

fn page() -> Frame {
    Frame::Page { revision: 42, continue_token: String::new() }
}

fn decode(mut decoder: Decoder, bytes: &[u8], chunk: usize) -> Result<Vec<Frame>, Malformed> {
    let mut frames = Vec::new();
    for piece in bytes.chunks(chunk) {
        decoder.buffer.extend_from_slice(piece);
        while let Some(frame) = decoder.next_frame()? {
            frames.push(frame);
        }
        assert!(decoder.buffer.len() <= MAX_OBJECT_BYTES + chunk + 20);
    }
    if decoder.is_complete() { Ok(frames) } else { Err(Malformed) }
}

#[test]
fn an_oversized_object_is_skipped_and_the_rest_are_kept() {
    let huge = field(1, &[field(1, b"name"), field(5, b"uid"), field(6, b"7"), vec![0; 2 * MAX_OBJECT_BYTES]].concat());
    let oversized =
        |deleted| Frame::Oversized { identity: Some(Identity { uid: Uid::of("uid"), revision: 7 }), deleted };
    let listed = decode(Decoder::for_list(), &list(&[huge.clone(), b"small".into()]), 1 << 16);
    assert_eq!(listed, Ok(vec![page(), oversized(false), object(b"small", false)]));
    let watched =
        decode(Decoder::for_watch(), &[event("DELETED", &huge), event("DELETED", b"small")].concat(), 1 << 16);
    assert_eq!(watched, Ok(vec![oversized(true), object(b"small", true)]));
}

#[test]
fn watches_carry_bookmarks_and_errors() {
    let bytes = [event("BOOKMARK", &field(1, &field(6, b"7"))), event("ERROR", &[6 << 3, 0x9a, 0x03])].concat();
    assert_eq!(decode(Decoder::for_watch(), &bytes, 5), Ok(vec![Frame::Bookmark(7), Frame::Error(410)]));
    let expired = event("ERROR", &field(3, b"too old resource version: 7 (90)"));
    assert_eq!(decode(Decoder::for_watch(), &expired, 5), Ok(vec![Frame::Expired { oldest: 90 }]));
}

fn decode_json(mut decoder: JsonDecoder, text: &str, chunk: usize) -> Result<Vec<Frame>, Malformed> {
    text.as_bytes().chunks(chunk).try_for_each(|piece| decoder.push(piece))?;
    if decoder.is_complete() { Ok(std::iter::from_fn(|| decoder.next_frame()).collect()) } else { Err(Malformed) }
}

#[test]
fn an_oversized_json_object_is_skipped_and_other_text_is_refused() {
    let huge = format!(r#"{{"a": "{}"}}"#, "x".repeat(MAX_OBJECT_BYTES));
    let list = format!(r#"{{"metadata": {{"resourceVersion": "42"}}, "items": [{huge}, {{}}]}}"#);
    let oversized = Frame::Oversized { identity: None, deleted: false };
    assert_eq!(decode_json(JsonDecoder::for_list(), &list, 1 << 16), Ok(vec![page(), oversized, object(b"{}", false)]));
    for text in ["", "{}", "[]", "}", "<html>", r#"{"kind": "Status", "metadata": {}}"#] {
        assert_eq!(decode_json(JsonDecoder::for_list(), text, 3), Err(Malformed), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn frames_do_not_depend_on_how_the_bytes_arrive(
        items in proptest::collection::vec(proptest::collection::vec(any::<u8>(), 0..300), 1..6),
        chunk in 1..400_usize,
        cut in 3..20_usize,
    ) {
        let objects = || items.iter().map(|item| object(item, false));
        let (listed, watched) = (list(&items), items.iter().flat_map(|item| event("MODIFIED", item)).collect::<Vec<_>>());
        prop_assert_eq!(decode(Decoder::for_list(), &listed, chunk), Ok([page()].into_iter().chain(objects()).collect()));
        prop_assert_eq!(decode(Decoder::for_watch(), &watched, chunk), Ok(objects().collect()));
        prop_assert_eq!(decode(Decoder::for_list(), &listed[..listed.len() - cut], chunk), Err(Malformed));
        prop_assert_eq!(decode(Decoder::for_watch(), &watched[..watched.len() - cut], chunk), Err(Malformed));
    }

    #[test]
    fn json_is_cut_at_the_right_places_whatever_its_strings_hold(
        texts in proptest::collection::vec(r#"[{}\[\]"\\a ]{0,12}|items|metadata"#, 1..5),
        chunk in 1..40_usize,
    ) {
        let items: Vec<String> = texts.iter().map(|text| serde_json::json!({ text: [{ "a": text }] }).to_string()).collect();
        let objects = || items.iter().map(|item| object(item.as_bytes(), false));
        let (metadata, array) = (r#""metadata": {"resourceVersion": "42"}"#, format!(r#""items": [{}]"#, items.join(",")));
        for list in [format!("{{{metadata}, {array}}}"), format!("{{{array}, {metadata}}}\n")] {
            prop_assert_eq!(decode_json(JsonDecoder::for_list(), &list, chunk), Ok([page()].into_iter().chain(objects()).collect()));
            prop_assert_eq!(decode_json(JsonDecoder::for_list(), &list[..list.len() - 2], chunk), Err(Malformed));
        }
        let watch: String = items.iter().map(|item| format!("{{\"type\": \"ADDED\", \"object\": {item}}}\n")).collect();
        prop_assert_eq!(decode_json(JsonDecoder::for_watch(), &watch, chunk), Ok(objects().collect()));
    }

    #[test]
    fn noise_yields_no_more_than_it_holds(noise in proptest::collection::vec(any::<u8>(), 0..200)) {
        let frames = decode(Decoder::for_list(), &envelope(&noise), 7).or(decode(Decoder::for_watch(), &noise, 7));
        prop_assert!(frames.unwrap_or_default().len() <= noise.len());
        for &resource in Resource::ALL {
            prop_assert!(Object::decode(resource, &noise).ok().is_none_or(|object| object.metadata().name.len() <= noise.len()));
        }
    }
}
