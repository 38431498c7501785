# Recipes whose results are pinned. Their inputs come from inputs.py.
# A name that starts with a dot is only a part for the others to use.
.people: &people
  row: {select: row}
  x: {select: [age, weight], dtype: float32}
  y: {select: outcome, classes: auto}
.patients: &patients {<<: *people, patient: {select: patient}}
.thirds: &thirds {train: 0.6, valid: 0.2, test: 0.2}
.in_order: &in_order {rows: {train: ":40", test: "40:"}}
.arrays: &arrays
  x: {from: {train: train_x.npy, test: test_x.npy}}
  y: {from: {train: train_y.npy, test: test_y.npy}}
.learning: &learning
  row: {select: row}
  x: {select: [age, weight, income], steps: [fill_missing, standardise]}
  city: {select: city, steps: one_hot}
  y: {select: outcome, classes: auto}
.forecast: &forecast
  past: {select: [age, weight], steps: [standardise, {window: 4}]}
  future: {select: weight, steps: {window: {size: 2, offset: 4}}}
  row: {select: row}
.skipping: &skipping {<<: *learning, count: {select: count, dtype: uint8}}
.folder: &folder {select: folder, classes: auto}

# Splits
one split: {from: people.csv, sources: *people}
fractions: {from: people.csv, sources: *people, splits: {fractions: *thirds}}
fractions with a seed:
  {from: people.csv, sources: *people, splits: {fractions: {test: 33%, train: 67%}, seed: 7}}
stratified: {from: people.csv, sources: *people, splits: {fractions: *thirds, stratify: y, seed: 1}}
stratified by text:
  {from: people.csv, sources: *patients, splits: {fractions: {train: 0.8, test: 0.2}, stratify: patient}}
stratified with small classes:
  from: people.csv
  sources: {row: {select: row}, y: {select: rare, classes: auto}}
  splits: {fractions: *thirds, stratify: y, seed: 2}
grouped: {from: people.csv, sources: *patients, splits: {fractions: *thirds, group: patient}}
grouped and stratified:
  from: people.csv
  sources: *patients
  splits: {fractions: *thirds, group: patient, stratify: y, seed: 3}
folds: {from: people.csv, sources: *people, splits: {folds: 4, seed: 4}}
stratified folds: {from: people.csv, sources: *people, splits: {folds: 3, stratify: y}}
grouped folds: {from: people.csv, sources: *patients, splits: {folds: 3, group: patient}}
grouped and stratified folds:
  {from: people.csv, sources: *patients, splits: {folds: 3, group: patient, stratify: y, seed: 5}}
fractions of a split:
  {sources: *arrays, splits: {of: train, fractions: {train: 0.7, valid: 0.3}, stratify: y}}
rows of a split: {sources: *arrays, splits: {of: train, rows: {train: ":-8", valid: "-8:"}}}
folds of a split: {sources: *arrays, splits: {of: train, folds: 3}}
rows that overlap:
  {from: people.csv, sources: *learning, splits: {rows: {train: ":40", small: "5:15", test: "35:"}}}
rows with gaps: {from: people.csv, sources: *learning, splits: {rows: {test: "45:55", train: "3:30"}}}
steps for one split:
  sources:
    x:
      from: {train: {from: train_x.npy, steps: {scale: {divide: 2}}}, test: {from: test_x.npy, steps: {scale: {divide: 4}}}}
      steps: [{crop: [2, 2]}, standardise]
a split that lacks a source:
  sources:
    x: {from: {train: train_x.npy, test: test_x.npy}}
    y: {from: {train: train_y.npy}, classes: [a, b, c]}
files joined in order:
  from: [people.csv, others.csv]
  sources: {<<: *people, file: {select: {origin: file}}, line: {select: {origin: row}}}
  splits: {fractions: *thirds}
stratified by a mapped source:
  from: people.csv
  sources: {row: {select: row}, y: {select: outcome, steps: {map: {"no": 0, maybe: 0, "yes": 1}}}}
  splits: {fractions: *thirds, stratify: y}
stratified by one-hot classes:
  from: people.csv
  sources: {row: {select: row}, y: {select: outcome, classes: auto, steps: one_hot}}
  splits: {fractions: *thirds, stratify: y}
stratified by a source that learns:
  from: people.csv
  sources: {row: {select: row}, y: {select: city, steps: one_hot}}
  splits: {fractions: *thirds, stratify: y}
grouped by a mapped source:
  from: people.csv
  sources: {row: {select: row}, visit: {select: visit, steps: {map: {1: 0, 5: 4}}}}
  splits: {fractions: {train: 0.7, test: 0.3}, group: visit}
grouped by a source that learns:
  from: people.csv
  sources: {row: {select: row}, visit: {select: visit, steps: [{scale: {multiply: -1}}, standardise]}}
  splits: {fractions: *thirds, group: visit}

# Steps
reshape and transpose:
  sources:
    flat: {from: train_x.npy, steps: {reshape: [-1]}}
    planes: {from: train_x.npy, steps: {transpose: [2, 0, 1]}, axes: [batch, channel, height, width]}
    merged: {from: train_x.npy, shape: [24, 3], dtype: int16}
resize:
  from: uneven/*/*.png
  sources:
    bilinear: {steps: {resize: [4, 6]}}
    nearest: {steps: {resize: {size: [9, 4], filter: nearest}}}
    bicubic: {steps: {resize: {size: [4, 12], filter: bicubic}}}
    lanczos: {steps: {resize: {size: [4, 4], filter: lanczos}}}
    box: {steps: [{scale: {divide: 255}}, {resize: {size: [3, 5], filter: box}}]}
crop and pad:
  from: uneven/*/*.png
  sources:
    centre: {steps: {crop: [4, 5]}}
    corner: {steps: {crop: {size: [3, 3], offset: [1, 2]}}}
    padded: {steps: {pad: {size: [9, 11], value: 7, centre: true}}}
    cut: {steps: {pad: {size: [6], truncate: true}}}
scale:
  sources:
    whole: {from: train_x.npy, steps: {scale: {multiply: 3, add: -5}}}
    fraction: {from: train_x.npy, steps: {scale: {multiply: 2, divide: 255, add: -1}}}
    wide: {from: train_x.npy, steps: {scale: {divide: 255}}, dtype: float64}
    narrow: {from: train_y.npy, steps: {scale: {divide: 3}}, dtype: float16}
map:
  from: people.csv
  sources:
    numbers: {select: grade, steps: {map: {2: 0, 33: 1}}}
    fractions: {select: outcome, steps: {map: {"no": 0, maybe: 0.5, "yes": 1}}}
    text: {select: city, steps: {map: {Oslo: north, Kyiv: north}}}
    classes: {select: city, steps: {map: {Oslo: north, Kyiv: north}}, classes: auto}
one-hot vectors:
  from: people.csv
  sources:
    sized: {select: visit, steps: {one_hot: 7}}
    unseen: {select: visit, steps: {one_hot: {unknown: zeros}}}
    table: {select: [age, city, weight, outcome], steps: [one_hot, standardise], dtype: float32}
    columns: {select: [age, grade], steps: {one_hot: {columns: [grade]}}}
    listed: {select: outcome, classes: ["yes", "no", maybe], steps: one_hot}
  splits: *in_order
given figures:
  from: people.csv
  sources:
    filled: {select: income, steps: {fill_missing: -1}}
    each: {select: [age, income], steps: [{fill_missing: [0, 5]}, {standardise: {mean: [40, 500], std: [9, 300]}}]}
  splits: {folds: 3}
learnt from a random split: {from: people.csv, sources: *learning, splits: {fractions: *thirds, stratify: y}}
learnt from the only split: {from: people.csv, sources: *learning}
learnt around gaps:
  {from: people.csv, sources: {x: {select: [income, age], steps: [standardise, fill_missing]}}, splits: *in_order}
learnt for each channel:
  from: photos/*/*.png
  sources:
    first: {steps: [{transpose: [2, 0, 1]}, {standardise: {axis: 0}}]}
    shared: {steps: standardise}
    y: *folder
  splits: {fractions: *thirds, stratify: y}
learnt over several blocks:
  from: large.npy
  sources: {x: {steps: [fill_missing, standardise, {crop: [3]}]}}
  splits: {rows: {train: ":19000", test: "19000:"}}
learnt over several blocks of a random split:
  from: large.npy
  sources: {x: {steps: [{reshape: [16, 4]}, {standardise: {axis: 1}}, {crop: [1]}], dtype: float32}}
  splits: {fractions: {train: 0.9, test: 0.1}}
  output: {shuffle: 1}
learnt from ragged rows:
  sources:
    tokens: {from: ragged.jsonl, select: tokens, shape: [null], steps: standardise}
    padded: {from: ragged.jsonl, select: tokens, steps: [standardise, {pad: [5]}]}
  splits: {fractions: *thirds}
learnt from ragged images:
  from: uneven/*/*.png
  sources: {x: {shape: [null, 10, 3], steps: {standardise: {axis: 2}}}, y: *folder}
  splits: {fractions: *thirds}
classes:
  from: people.csv
  sources:
    words: {select: city, classes: auto}
    numbers: {select: grade, classes: auto}
    listed: {select: outcome, classes: ["yes", "no", maybe, unused], dtype: uint8, shape: [1]}
    indices: {select: visit, classes: [a, b, c, d, e, f]}
    named by numbers: {select: grade, classes: [33, 10, 2]}
labels in a table:
  sources: {x: photos/*/*.png, age: {from: ages.csv, select: age, join: file}}
  splits: {fractions: *thirds}

# Windows
windows: {from: people.csv, sources: *forecast, splits: *in_order}
windows with a stride:
  from: people.csv
  sources:
    past: {select: weight, steps: {window: {size: 5, stride: 3}}}
    future: {select: row, steps: {window: {size: 2, stride: 3, offset: 6}}}
    y: {select: outcome, classes: auto}
    city: {select: city}
  splits: *in_order
windows within groups:
  from: people.csv
  sources: {x: {select: row, steps: {window: {size: 3, stride: 2, group: visit}}}, visit: {select: visit}}
  splits: {rows: {train: ":35", test: "35:"}}
windows in a grouped split:
  from: people.csv
  sources: {<<: *forecast, visit: {select: visit}}
  splits: {fractions: *thirds, group: visit}
windows in grouped folds:
  from: people.csv
  sources: {x: {select: row, steps: {window: 3}}, visit: {select: visit}}
  splits: {folds: 3, group: visit}
windows within files:
  from: [people.csv, others.csv]
  sources: {x: {select: row, steps: {window: {size: 4, group: file}}}, file: {select: {origin: file}}}
windows in splits from files:
  {from: {train: people.csv, test: others.csv}, sources: *forecast}
windows in rows that overlap:
  {from: people.csv, sources: *forecast, splits: {rows: {train: "2:40", test: "34:58"}}}
steps around a window:
  from: people.csv
  sources:
    x: {select: [age, weight], steps: [{scale: {divide: 3}}, {window: 3}, {transpose: [1, 0]}, {reshape: [-1]}]}
  splits: *in_order
learnt before and after a window:
  from: people.csv
  sources:
    x: {select: [age, income], steps: [fill_missing, {window: 4}, {standardise: {axis: 1}}]}
    after: {select: income, steps: [{window: {size: 2, offset: 3}}, fill_missing, standardise]}
    plain: {select: weight, steps: standardise}
    city: {select: city, steps: one_hot}
  splits: *in_order
classes after a window:
  from: people.csv
  sources:
    x: {select: city, steps: {window: {size: 3, stride: 4}}, classes: auto}
    y: {select: patient, classes: auto}
  splits: *in_order
windows around skipped rows:
  from: people.csv
  sources: {<<: *forecast, count: {select: count, dtype: uint8}}
  splits: *in_order
  on_error: skip
shuffled windows: {from: people.csv, sources: *forecast, splits: *in_order, output: {shuffle: 3}}
windows with a limit: {from: people.csv, sources: *forecast, splits: *in_order, output: {limit: 5}}
windows in shards:
  {from: people.csv, sources: *forecast, splits: *in_order, output: {shard_rows: 16, shuffle: 1}}

# Output and bad examples
shuffled: {from: people.csv, sources: *learning, splits: {fractions: *thirds}, output: {shuffle: 9}}
shuffled splits from files: {sources: *arrays, output: {shuffle: 0, compression: gzip}}
shuffled folds: {from: people.csv, sources: *people, splits: {folds: 3}, output: {shuffle: 2}}
shuffled rows that overlap:
  {from: people.csv, sources: *people, splits: {rows: {train: "2:40", test: "30:55"}}, output: {shuffle: 2}}
limit: {from: people.csv, sources: *learning, splits: {fractions: *thirds, stratify: y}, output: {limit: 4}}
limit and shuffle: {from: people.csv, sources: *learning, splits: *in_order, output: {limit: 7, shuffle: 5}}
limit on folds: {from: people.csv, sources: *people, splits: {folds: 3}, output: {limit: 4}}
skipped rows in ranges: {from: people.csv, sources: *skipping, splits: *in_order, on_error: skip}
skipped rows in a random split:
  {from: people.csv, sources: *skipping, splits: {fractions: *thirds, stratify: y}, on_error: skip}
skipped images:
  from: damaged/*/*.png
  sources: {x: {steps: [{resize: [4, 4]}, standardise]}, y: *folder}
  splits: {fractions: *thirds, stratify: y}
  on_error: skip
skipped images with a limit:
  {from: damaged/*/*.png, sources: {x: {}, y: *folder}, on_error: skip, output: {limit: 8}}
shards:
  from: people.csv
  sources: {<<: *learning, name: {select: patient}}
  splits: {fractions: *thirds, stratify: y}
  output: {shard_rows: 20, compression: gzip}
ragged shards:
  from: ragged.jsonl
  sources: {tokens: {select: tokens, shape: [null]}, id: {select: id}}
  splits: {folds: 2}
  output: {shard_rows: 8}
