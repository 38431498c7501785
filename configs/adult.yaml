description: US census records of 1994, labelled by whether income is above $50,000
homepage: https://archive.ics.uci.edu/dataset/2/adult
license: CC BY 4.0
citation: Becker and Kohavi (1996)
mirrors: https://archive.ics.uci.edu/ml/machine-learning-databases/adult/
files:
  adult.data: sha256:5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d
  adult.test: sha256:a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05
from: {train: adult.data, test: adult.test}
format: {name: csv, header: false, delimiter: ",", comment: "|", missing: "?", allow_missing: false}
on_error: skip  # Drops the rows with a "?", as Fuel does: 30,162 and 15,060 remain.
sources:
  features:
    select: "0:14"
    steps:
      - one_hot:
          categories:
            - null  # age
            - [Federal-gov, Local-gov, Private, Self-emp-inc, Self-emp-not-inc, State-gov,
               Without-pay]
            - null  # fnlwgt
            - [10th, 11th, 12th, 1st-4th, 5th-6th, 7th-8th, 9th, Assoc-acdm, Assoc-voc, Bachelors,
               Doctorate, HS-grad, Masters, Preschool, Prof-school, Some-college]
            - null  # education-num
            - [Divorced, Married-AF-spouse, Married-civ-spouse, Married-spouse-absent,
               Never-married, Separated, Widowed]
            - [Adm-clerical, Armed-Forces, Craft-repair, Exec-managerial, Farming-fishing,
               Handlers-cleaners, Machine-op-inspct, Other-service, Priv-house-serv, Prof-specialty,
               Protective-serv, Sales, Tech-support, Transport-moving]
            - [Husband, Not-in-family, Other-relative, Own-child, Unmarried, Wife]
            - [Amer-Indian-Eskimo, Asian-Pac-Islander, Black, Other, White]
            - [Female, Male]
            - null  # capital-gain
            - null  # capital-loss
            - null  # hours-per-week
            - [Cambodia, Canada, China, Columbia, Cuba, Dominican-Republic, Ecuador, El-Salvador,
               England, France, Germany, Greece, Guatemala, Haiti, Holand-Netherlands, Honduras,
               Hong, Hungary, India, Iran, Ireland, Italy, Jamaica, Japan, Laos, Mexico, Nicaragua,
               Outlying-US(Guam-USVI-etc), Peru, Philippines, Poland, Portugal, Puerto-Rico,
               Scotland, South, Taiwan, Thailand, Trinadad&Tobago, United-States, Vietnam,
               Yugoslavia]
    shape: [104]
    dtype: float64
    axes: [batch, feature]
  targets:
    select: 14
    steps: [{map: {"<=50K.": "<=50K", ">50K.": ">50K"}}]  # The test file's labels end in a dot.
    shape: [1]
    dtype: bool
    axes: [batch, index]
    classes: ["<=50K", ">50K"]
