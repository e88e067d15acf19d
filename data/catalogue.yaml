# The public data files. `values_sha256` is gapwood.datasets.files.values_sha256 of the table: it
# accepts a copy in any file format, and nothing else. `archive_sha256` is checked on download.
# In the checksum, a label counts as its place in `labels`.
# `copy_name`, with a usual ending, is one of the names that data_dir is searched for.

heart:
  url: https://archive.ics.uci.edu/static/public/519/heart+failure+clinical+records.zip
  archive_sha256: null
  copy_name: heart_failure_clinical_records
  licence: CC BY 4.0
  credit: Chicco and Jurman (2020), BMC Med Inform Decis Mak 20:16; doi:10.24432/C5Z89R
  contents:
    title: UCI Heart Failure
    member: heart_failure_clinical_records_dataset.csv
    rows: 299
    gaps: 0
    values_sha256: 832b0237b67e56a8a72c0534d20dee9968a0902da97a2780bc96a3029da12b7e
    columns: [
      age, anaemia, creatinine_phosphokinase, diabetes, ejection_fraction, high_blood_pressure,
      platelets, serum_creatinine, serum_sodium, sex, smoking, time, DEATH_EVENT
    ]

credit:
  url: https://archive.ics.uci.edu/static/public/350/default+of+credit+card+clients.zip
  archive_sha256: 56c885f84457f6680f8438f02bfcdac9579323d8a94465ee5f26e32baa727602
  copy_name: default_of_credit_card_clients
  licence: CC BY 4.0
  credit: Yeh and Lien (2009), Expert Syst Appl 36(2):2473-2480; doi:10.24432/C55S3H
  contents:
    title: UCI Credit
    member: default of credit card clients.xls
    rows: 30000
    gaps: 0
    values_sha256: ecc4d131322ae367283d5cdce8f77ede7d79e255a2f776d78a12e8f9fece04a5
    columns: [
      ID, LIMIT_BAL, SEX, EDUCATION, MARRIAGE, AGE, PAY_0, PAY_2, PAY_3, PAY_4, PAY_5, PAY_6,
      BILL_AMT1, BILL_AMT2, BILL_AMT3, BILL_AMT4, BILL_AMT5, BILL_AMT6, PAY_AMT1, PAY_AMT2,
      PAY_AMT3, PAY_AMT4, PAY_AMT5, PAY_AMT6, default payment next month
    ]

polish:
  url: https://archive.ics.uci.edu/static/public/365/polish+companies+bankruptcy+data.zip
  archive_sha256: 17377929aa0b204bbf957e56462cf827c19fe4e2ce89f27dfbc77f9ea2bb16c9
  copy_name: polish_bankruptcy_5year
  licence: CC BY 4.0
  credit: Zięba, Tomczak and Tomczak (2016), Expert Syst Appl 58:93-101; doi:10.24432/C5F600
  contents:
    title: UCI Polish bankruptcy, 5year
    member: 5year.arff
    rows: 5910
    gaps: 4666
    values_sha256: 4ea8f13cf80cca5dc4f4ec944fe2e3bde48a66d505e300d30353753d26769523
    columns: [
      Attr1, Attr2, Attr3, Attr4, Attr5, Attr6, Attr7, Attr8, Attr9, Attr10, Attr11, Attr12,
      Attr13, Attr14, Attr15, Attr16, Attr17, Attr18, Attr19, Attr20, Attr21, Attr22, Attr23,
      Attr24, Attr25, Attr26, Attr27, Attr28, Attr29, Attr30, Attr31, Attr32, Attr33, Attr34,
      Attr35, Attr36, Attr37, Attr38, Attr39, Attr40, Attr41, Attr42, Attr43, Attr44, Attr45,
      Attr46, Attr47, Attr48, Attr49, Attr50, Attr51, Attr52, Attr53, Attr54, Attr55, Attr56,
      Attr57, Attr58, Attr59, Attr60, Attr61, Attr62, Attr63, Attr64, class
    ]

hmeq:
  url: http://www.creditriskanalytics.net/uploads/1/9/5/1/19511601/hmeq.csv
  archive_sha256: null
  copy_name: hmeq
  licence: No licence is known
  credit: Baesens, Rösch and Scheule (2016), Credit Risk Analytics, Wiley
  contents:
    title: HMEQ home equity loans
    member: hmeq.csv
    rows: 5960
    gaps: 5271
    values_sha256: 5fb2c099298abd5f0576006f215a742cbe1e4aa42f45cad8da2e5e2e25900cd4
    columns: [
      BAD, LOAN, MORTDUE, VALUE, REASON, JOB, YOJ, DEROG, DELINQ, CLAGE, NINQ, CLNO, DEBTINC
    ]
    labels:
      REASON: [DebtCon, HomeImp]
      JOB: [Mgr, Office, Other, ProfExe, Sales, Self]

# The wide tables lie inside packages, so they are not downloaded: `by_hand` says how to make a copy.
khan:
  url: https://pypi.org/project/ISLP
  by_hand: >-
    In the Python package ISLP, stack data/Khan_xtrain.csv on Khan_xtest.csv, and add the labels of
    Khan_ytrain.csv and Khan_ytest.csv as the column y.
  archive_sha256: null
  copy_name: khan_srbct
  licence: From the package ISLP (BSD); no separate licence is known
  credit: Khan et al. (2001), Nature Medicine 7:673-679
  contents:
    title: Khan tumour gene expression
    member: khan_srbct.csv
    rows: 83
    gaps: 0
    values_sha256: a358579c5acf9bddcd16dc950383b25467be417813383c432d27a089e0419cb2
    columns: ["y"]
    further_columns: 2308
    ignored: [split]

riboflavin:
  url: https://cran.r-project.org/package=hdi
  by_hand: >-
    From the data set riboflavin of the R package hdi, put the vector y and the matrix x side by
    side, with the genes' own names and every digit.
  archive_sha256: null
  copy_name: riboflavin
  licence: From the package hdi (GPL); data from DSM
  credit: Bühlmann, Kalisch and Meier (2014), Annu Rev Stat Appl 1:255-278
  contents:
    title: Riboflavin production
    member: riboflavin.csv
    rows: 71
    gaps: 0
    values_sha256: 5028c81c18283ce65e44f7a4b5a3af58c9ca31b4e0cdb8be8d470dbf25baa85e
    columns: ["y"]
    further_columns: 4088
