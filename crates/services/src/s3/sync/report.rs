//! The result's lists of files. Each says what the one before it does, and a little more.

use settle_engine::prelude::*;

use super::mirror::{Mirror, Observed};

pub(super) fn lists(mirror: &Mirror<'_>, observed: &Observed) -> Map<String, Value> {
    let (e_tags, uploaded) = (mirror.e_tags.borrow(), mirror.uploaded.borrow());
    let mut lists: [Vec<Value>; 6] = Default::default();
    for (index, file) in mirror.files.iter().enumerate() {
        let why = uploaded.get(&index).or(observed.due.get(&index));
        let e_tag = json!({"local_etag": e_tags.get(&index), "_strategy": mirror.options.file_change_strategy});
        let additions = [
            Some(json!({
                "fullpath": file.path.to_string_lossy(), "chopped_path": file.relative,
                "modified_epoch": file.modified, "bytes": file.size,
            })),
            Some(json!({"mime_type": file.mime_type, "encoding": file.encoding})),
            Some(json!({"s3_path": file.key})),
            Some(given(e_tag).into()),
            why.map(|why| json!({"why": why})),
            uploaded.contains_key(&index).then(|| json!({})),
        ];
        let mut entry = Map::new();
        for (list, more) in lists.iter_mut().zip(additions.into_iter().flatten()) {
            entry.extend(members(more));
            list.push(entry.clone().into());
        }
    }
    let [initial, typed, placed, tagged, actionable, uploads] = lists;
    given(json!({
        "filelist_initial": initial, "filelist_typed": typed, "filelist_s3": placed,
        "filelist_local_etag": tagged, "filelist_actionable": actionable, "uploads": uploads,
        "removed": mirror.options.delete.then(|| mirror.removed.take()),
    }))
}
