# Each is built from old/. `--like` and `append` run it on new/, without its `splits`.
mixed_csv:
  from: people.csv
  sources: &mixed
    features:
      select: [grade, sex, age, fare, port]
      steps:
        - fill_missing: {value: median, columns: [age]}
        - fill_missing: {value: most_frequent, columns: [port]}
        - standardise: {columns: [age, fare]}
        - one_hot
    targets: {select: survived}
  splits: &random {fractions: {train: 0.75, test: 0.25}}
mixed_parquet: {from: people.parquet, sources: *mixed, splits: *random}
mixed_jsonl: {from: people.jsonl, sources: *mixed, splits: *random}

number_categories_csv:
  from: people.csv
  sources: &number_categories
    whole: {select: [grade, sex, fare], steps: {one_hot: {columns: [grade, sex]}}}
    halves: {select: [stars, sex], steps: {one_hot: {columns: [stars, sex], unknown: zeros}}}
    filled:
      select: [deck, port, age]
      steps: [{fill_missing: most_frequent}, {one_hot: {columns: [deck, port]}}]
    numbers_only: {select: [grade, stars, fare], steps: {one_hot: {columns: [grade, stars]}}}
    mapped: {select: [grade, sex], steps: [{map: {1: 10, columns: [grade]}}, one_hot]}
  splits: *random
number_categories_parquet: {from: people.parquet, sources: *number_categories, splits: *random}

column_steps_csv:
  from: people.csv
  sources: &column_steps
    by_default: {select: [sex, age, fare], steps: [fill_missing, standardise, one_hot], dtype: float32}
    mapped:
      select: [sex, fare, grade]
      steps:
        - map: {male: 0, female: 1, columns: [sex]}
        - clip: {range: [10, 60], columns: fare}
        - scale: {divide: 4, columns: [grade]}
    made_column: {select: [sex, fare], steps: [one_hot, {scale: {multiply: 3, columns: [sex_male]}}]}
    word_filled: {select: [port, fare], steps: [{fill_missing: {value: unknown, columns: [port]}}, one_hot]}
    tags_in_row: {select: [tags, fare], steps: {multi_hot: {separator: "|", columns: [tags]}}}
    tags: {select: tags, steps: {multi_hot: "|"}}
    words_kept: {select: [sex, port, grade], steps: {one_hot: {columns: [sex], keep_words: true}}}
    as_text: {select: [sex, grade, fare]}
    numbers: {select: [age, fare], steps: [{fill_missing: median}, standardise]}
  splits: *random
column_steps_parquet: {from: people.parquet, sources: *column_steps, splits: *random}

expressions_and_dates:
  from: people.csv
  format: {name: csv, dates: [sailed], day_first: true}
  sources:
    features:
      select: [sex, {expr: fare / grade}, {expr: weekday(sailed)}, {expr: "sex == 'male'"}]
      steps: [standardise, one_hot]
    day: {select: sailed}
    cheap: {select: {expr: fare < 30}}
  splits: *random

groups:
  from: people.csv
  sources:
    by_word: {select: [age, fare], steps: {standardise: {group: sex}}}
    by_number: {select: fare, steps: {standardise: {group: grade}}}
    sex: {select: sex, stored: false}
    grade: {select: grade}
  splits: *random

classes:
  from: people.csv
  sources:
    from_words: {select: sex, classes: auto}
    numbers: {select: grade, classes: auto}
    listed: {select: sex, classes: [male, female, other]}
    named_numbers: {select: survived, classes: [lost, saved]}
    hot_words: {select: sex, classes: auto, steps: one_hot}
    hot_learnt: {select: grade, steps: one_hot}
    hot_size: {select: survived, steps: {one_hot: 3}, dtype: uint8}
    mapped: {select: sex, steps: {map: {male: 1, female: 2}}}
  splits: *random

python_on_a_source:
  from: people.csv
  sources:
    features: {select: [grade, fare], steps: [{python: functions.py:doubled}, standardise]}
  splits: *random
python_on_examples:
  from: people.csv
  sources:
    fare: {select: fare, steps: standardise}
    sex: {select: sex, classes: auto}
  steps: {python: functions.py:with_initial}
  splits: *random

steps_of_a_split:
  sources:
    fare:
      from:
        train: {from: people.csv, select: fare, steps: {scale: 2}}
        test: {from: people.parquet, select: fare, steps: {scale: {add: 1}}}
      steps: standardise

windows:
  from: people.csv
  sources:
    past: {select: [fare, stars], steps: [standardise, {window: 3}]}
    future: {select: fare, steps: {window: {size: 2, offset: 3}}}
    last: {select: grade}
  splits: {rows: {train: ":16", test: "16:"}}

images:
  from: photos/*/*.png
  sources:
    image: {steps: [{resize: [3, 4]}, {transpose: [2, 0, 1]}, {standardise: {axis: 0}}]}
    label: {select: folder, classes: auto}
  splits: *random

masks_and_boxes:
  sources:
    image: {from: photos/*/*.png, steps: [{resize: {shorter: 4}}, {crop: [3, 4]}]}
    mask: {from: masks/*.png, kind: mask, follows: image}
    boxes: {from: instances.json, format: coco, select: boxes, follows: image}
    labels: {from: instances.json, format: coco, select: labels, follows: image}
  splits: *random

tokens:
  from: people.csv
  sources:
    ragged: {select: remark, steps: {tokenise: tokenizer.json}}
    padded: {select: remark, steps: [{tokenise: {file: tokenizer.json, truncate: 5}}, {pad: [5]}]}
    pair: {select: [remark, sex], steps: {tokenise: {file: tokenizer.json, pair: true}}}
  splits: *random
packed_tokens:
  from: people.csv
  sources:
    ids: {select: remark, steps: [{tokenise: tokenizer.json}, {pack: {size: 8, separator: 0}}]}
  splits: *random

ragged_text:
  from: people.jsonl
  sources:
    remark: {select: remark}
    words: {select: words}
    lengths: {select: lengths, steps: {scale: 2}}
    bag: {select: words, steps: multi_hot}
  splits: *random

shards:
  from: people.csv
  sources:
    features: {select: [fare, stars], steps: standardise}
  splits: *random
  output: {shard_rows: 10, compression: gzip, shuffle: true}
