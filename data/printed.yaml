# The papers' printed figures: quotations, used only by the scoreboard.
# docs/reproduction.md states the rules that `printed`, `between`, `above`, `below` and `margin` select.
# `measure` names our figure, and `data` the data set on which a claim can be judged.

# Bayesian Learning Strategies for Reducing Uncertainty of Decision-Making in Case of Missing Values
trees:
  - data: xor
    otherwise: The data are not the paper's XOR problem.
    claims:
      - measure: xor accuracy
        where: "3.1"
        claim: Accuracy
        printed: "1.000"
        margin: 0.01
      - measure: xor acceptance
        where: "3.1"
        claim: Share of proposals accepted
        printed: "0.12"
        note: The paper gives its step no unit; we read its variance of 2 on a range of 1.
      - measure: xor splits
        where: "3.1"
        claim: Mean number of splits
        printed: "3.4"
      - measure: xor commonest_splits
        where: "3.1"
        claim: The number of splits drawn most often
        printed: "3"
      - measure: xor first_log_likelihood
        where: "3.1"
        claim: Log likelihood at the start of the chain
        printed: "-30"
        note: A tree with one split cannot do better than guessing on XOR.
      - measure: xor settled_after
        where: "3.1"
        claim: Samples until the log likelihood settles, if a sample is a proposal
        printed: "about 300"
        between: [250, 350]
        margin: 0
      - measure: xor settled_after_samples
        where: "3.1"
        claim: Samples until the log likelihood settles, if a sample is every seventh proposal
        printed: "about 300"
        between: [250, 350]
        margin: 0
        note: On this reading, burn-in takes 14,000 proposals.

  - data: heart
    otherwise: A stand-in replaces UCI Heart Failure.
    claims:
      - measure: heart accuracy
        where: "3.4"
        claim: The largest distance from the forest's accuracy, over the conditions
        printed: "similar"
        between: [-0.01, 0.01]
        margin: 0
      - measure: heart f1
        where: "3.4"
        claim: The largest distance from the forest's F1, over the conditions
        printed: "similar"
        between: [-0.02, 0.02]
        margin: 0
      - measure: heart entropy
        where: "3.4"
        claim: Entropy minus the forest's, in the least favourable condition
        printed: "always lower, p < 0.05"
        below: 0

  - data: credit
    otherwise: A stand-in replaces UCI Credit.
    claims:
      - measure: credit accuracy
        where: "3.4"
        claim: The largest distance from the forest's accuracy, over the conditions
        printed: "similar"
        between: [-0.01, 0.01]
        margin: 0
      - measure: credit f1
        where: "3.4"
        claim: The largest distance from the forest's F1, over the conditions
        printed: "similar"
        between: [-0.02, 0.02]
        margin: 0
      - measure: credit entropy
        where: "3.4"
        claim: Entropy minus the forest's, in the least favourable condition
        printed: "always lower, p < 0.05"
        below: 0

  - data: null
    otherwise: The liquidity data are not public.
    claims:
      - measure: accuracy Ext
        where: "3.2"
        claim: Accuracy of Ext
        printed: "0.922"
      - measure: accuracy over Cont
        where: "3.2"
        claim: Ext's accuracy minus Cont's
        printed: "higher, p < 0.05"
        above: 0
      - measure: accuracy over ContCat
        where: "3.2"
        claim: Ext's accuracy minus ContCat's
        printed: "higher, p < 0.05"
        above: 0
      - measure: splits
        where: "3.2"
        claim: Mean number of splits
        printed: "115"
      - measure: best min_leaf
        where: "3.2"
        claim: The most accurate least leaf size
        printed: "20"
      - measure: roc_auc ContCat
        where: "3.2"
        claim: ROC AUC of ContCat
        printed: "0.894"
      - measure: roc_auc Cont
        where: "Table 1"
        claim: ROC AUC of Cont
        printed: "0.904"
      - measure: roc_auc Ext
        where: "Table 1"
        claim: ROC AUC of Ext
        printed: "0.908"
      - measure: roc_auc over Cont
        where: "Table 1"
        claim: Ext's ROC AUC minus Cont's
        printed: "higher, p = 9.507e-16"
        above: 0
      - measure: pr_auc Cont
        where: "Table 1"
        claim: PR AUC of Cont
        printed: "0.603"
      - measure: pr_auc Ext
        where: "Table 1"
        claim: PR AUC of Ext
        printed: "0.617"
      - measure: pr_auc over Cont
        where: "Table 1"
        claim: Ext's PR AUC minus Cont's
        printed: "higher, p = 9.816e-17"
        above: 0
      - measure: brier Cont
        where: "Table 1"
        claim: Brier score of Cont
        printed: "0.06212"
      - measure: brier Ext
        where: "Table 1"
        claim: Brier score of Ext
        printed: "0.06105"
      - measure: brier over Cont
        where: "Table 1"
        claim: Ext's Brier score minus Cont's
        printed: "lower, p = 2.802e-11"
        below: 0
      - measure: pr_auc Cont
        where: "Abstract"
        claim: PR AUC of Cont (Table 1 prints 0.603)
        printed: "0.803"
      - measure: pr_auc Ext
        where: "Abstract"
        claim: PR AUC of Ext (Table 1 prints 0.617)
        printed: "0.817"
      - measure: recall Cont at 0.4
        where: "Table 2"
        claim: Recall of Cont at its best printed threshold, 0.4
        printed: "0.587"
      - measure: precision Cont at 0.4
        where: "Table 2"
        claim: Precision of Cont at its best printed threshold, 0.4
        printed: "0.623"
      - measure: f1 Cont at 0.4
        where: "Table 2"
        claim: F1 of Cont at its best printed threshold, 0.4
        printed: "0.604"
      - measure: specificity Cont at 0.4
        where: "Table 2"
        claim: Specificity of Cont at its best printed threshold, 0.4
        printed: "0.955"
      - measure: accuracy Cont at 0.4
        where: "Table 2"
        claim: Accuracy of Cont at its best printed threshold, 0.4
        printed: "0.914"
      - measure: recall Ext at 0.41
        where: "Table 2"
        claim: Recall of Ext at its best printed threshold, 0.41
        printed: "0.593"
      - measure: precision Ext at 0.41
        where: "Table 2"
        claim: Precision of Ext at its best printed threshold, 0.41
        printed: "0.660"
      - measure: f1 Ext at 0.41
        where: "Table 2"
        claim: F1 of Ext at its best printed threshold, 0.41
        printed: "0.625"
      - measure: specificity Ext at 0.41
        where: "Table 2"
        claim: Specificity of Ext at its best printed threshold, 0.41
        printed: "0.961"
      - measure: accuracy Ext at 0.41
        where: "Table 2"
        claim: Accuracy of Ext at its best printed threshold, 0.41
        printed: "0.920"
      - measure: hl_p Cont
        where: "3.2"
        claim: Hosmer-Lemeshow p-value of Cont
        printed: "0.039 (HL 31.1)"
        below: 0.05
      - measure: hl_p Ext
        where: "3.2"
        claim: Hosmer-Lemeshow p-value of Ext
        printed: "0.24 (HL 22.8)"
        above: 0.05
      - measure: top indicator
        where: "3.5"
        claim: The most used indicator's share of splits
        printed: "0.2"
      - measure: searched acceptance
        where: "3.7"
        claim: Share of proposals accepted after the search
        printed: "0.2 to 0.4"
        between: [0.2, 0.4]
      - measure: loss saved
        where: "3.9"
        claim: Share of loss that triage saves on a threshold of 0.5, at our costs
        printed: "0.10 to 0.15"
        between: [0.10, 0.15]

  - data: null
    otherwise: The paper timed MATLAB on another machine.
    claims:
      - measure: seconds xor
        where: "Table 3"
        claim: Seconds for the trees on XOR (the forest took 1.6)
        printed: "0.9"
      - measure: seconds heart
        where: "Table 3"
        claim: Seconds for the trees on the heart data (the forest took 8)
        printed: "10"
      - measure: seconds credit
        where: "Table 3"
        claim: Seconds for the trees on the credit data (the forest took 340)
        printed: "1030"
      - measure: seconds liquidity
        where: "Table 3"
        claim: Seconds for the trees on the liquidity data (the forest took 180)
        printed: "980"
      - measure: slowdown
        where: "3.3"
        claim: The trees' time over the forest's, on the credit data
        printed: "3 to 5"
        between: [3, 5]

# Bayesian Random Forest with Multiple Imputation by Chain Equations for High-Dimensional Missing
# Data. A table row's nine cells are quoted as their range, and met by our mean over the nine.
forest:
  - data: standardised 200 x 1000, 5000 trees
    otherwise: The run is not of the paper's size, 5,000 trees on 200 rows by 1,000 columns.
    claims:
      - measure: rhat
        where: "Table 1"
        claim: The largest R-hat over the rates
        printed: "at most 1.001"
        below: 1.0015
        note: Independent trees pass unless the imputations differ.
      - measure: ess
        where: "Table 1"
        claim: The smallest effective sample size of 5,000 trees
        printed: "above 4800"
        above: 4800

  # A row of Table 2 is quoted as the mean of its nine cells. Its margin is 10%: the paper scored one
  # table of 200 rows, which leaves its own RMSE a standard error of about 5%.
  - data: standardised 200 x 1000
    otherwise: The run is not of the paper's size, 200 rows by 1,000 columns.
    claims:
      - measure: standardised rmse complete BRF (sqrt p)
        where: "Table 2"
        claim: RMSE of BRF (sqrt p), complete cases
        printed: "24.33"
        margin: 2.43
      - measure: standardised rmse complete BRF (p/3)
        where: "Table 2"
        claim: RMSE of BRF (p/3), complete cases
        printed: "24.33"
        margin: 2.43
      - measure: standardised rmse complete RF (sqrt p)
        where: "Table 2"
        claim: RMSE of RF (sqrt p), complete cases
        printed: "28.45"
        margin: 2.84
      - measure: standardised rmse complete RF (p/3)
        where: "Table 2"
        claim: RMSE of RF (p/3), complete cases
        printed: "28.45"
        margin: 2.84
      - measure: standardised rmse complete BART2
        where: "Table 2"
        claim: RMSE of BART2, complete cases
        printed: "28.49"
        margin: 2.85
      - measure: standardised rmse imputed BRF (sqrt p)
        where: "Table 2"
        claim: RMSE of BRF (sqrt p), imputed cases
        printed: "24.42"
        margin: 2.44
      - measure: standardised rmse imputed BRF (p/3)
        where: "Table 2"
        claim: RMSE of BRF (p/3), imputed cases
        printed: "24.42"
        margin: 2.44
      - measure: standardised rmse imputed RF (sqrt p)
        where: "Table 2"
        claim: RMSE of RF (sqrt p), imputed cases
        printed: "28.44"
        margin: 2.84
      - measure: standardised rmse imputed RF (p/3)
        where: "Table 2"
        claim: RMSE of RF (p/3), imputed cases
        printed: "28.44"
        margin: 2.84
      - measure: standardised rmse imputed BART2
        where: "Table 2"
        claim: RMSE of BART2, imputed cases
        printed: "29.22"
        margin: 2.92
      - measure: standardised rmse deleted BRF (sqrt p)
        where: "Table 2"
        claim: RMSE of BRF (sqrt p), deleted cases
        printed: "27.54"
        margin: 2.75
      - measure: standardised rmse deleted BRF (p/3)
        where: "Table 2"
        claim: RMSE of BRF (p/3), deleted cases
        printed: "27.54"
        margin: 2.75
      - measure: standardised rmse deleted RF (sqrt p)
        where: "Table 2"
        claim: RMSE of RF (sqrt p), deleted cases
        printed: "30.03"
        margin: 3.00
      - measure: standardised rmse deleted RF (p/3)
        where: "Table 2"
        claim: RMSE of RF (p/3), deleted cases
        printed: "30.03"
        margin: 3.00
      - measure: standardised rmse deleted BART2
        where: "Table 2"
        claim: RMSE of BART2, deleted cases
        printed: "32.72"
        margin: 3.27
      - measure: standardised BRF (sqrt p) against RF (sqrt p)
        where: "Abstract"
        claim: RMSE of BRF (sqrt p) relative to RF (sqrt p), imputed cases
        printed: "15 to 20% lower"
        between: [-0.20, -0.15]
        margin: 0.05
      - measure: standardised BRF (sqrt p) against BART2
        where: "Abstract"
        claim: RMSE of BRF (sqrt p) relative to BART2, imputed cases
        printed: "15 to 20% lower"
        between: [-0.20, -0.15]
        margin: 0.05
      - measure: standardised BRF (p/3) against RF (p/3)
        where: "Abstract"
        claim: RMSE of BRF (p/3) relative to RF (p/3), imputed cases
        printed: "15 to 20% lower"
        between: [-0.20, -0.15]
        margin: 0.05
      - measure: standardised BRF (p/3) against BART2
        where: "Abstract"
        claim: RMSE of BRF (p/3) relative to BART2, imputed cases
        printed: "15 to 20% lower"
        between: [-0.20, -0.15]
        margin: 0.05
      - measure: standardised BRF (sqrt p) against BART2 under MNAR
        where: "2.3"
        claim: RMSE of BRF (sqrt p) relative to BART2 under MNAR
        printed: "20 to 30% lower"
        between: [-0.30, -0.20]
        margin: 0.05
        note: The paper speaks of case studies that it does not show.
      - measure: standardised BRF (p/3) against BART2 under MNAR
        where: "2.3"
        claim: RMSE of BRF (p/3) relative to BART2 under MNAR
        printed: "20 to 30% lower"
        between: [-0.30, -0.20]
        margin: 0.05
        note: The paper speaks of case studies that it does not show.
      - measure: standardised BRF (sqrt p) imputed against complete
        where: "6.2"
        claim: Relative rise in the RMSE of BRF (sqrt p) from complete to imputed cases
        printed: "none to 1.1%"
        between: [0, 0.011]
        margin: 0.05
      - measure: standardised BRF (p/3) imputed against complete
        where: "6.2"
        claim: Relative rise in the RMSE of BRF (p/3) from complete to imputed cases
        printed: "none to 1.1%"
        between: [0, 0.011]
        margin: 0.05
      - measure: time BRF (sqrt p) over RF (sqrt p)
        where: "Table 7"
        claim: BRF (sqrt p), CPU time over RF (sqrt p)
        printed: "slower"
        above: 1
      - measure: time BRF (sqrt p) over BART2
        where: "Table 7"
        claim: BRF (sqrt p), CPU time over BART2
        printed: "faster"
        below: 1
        note: The paper gives no sizes for its timed models; these are the grid's.
      - measure: time BRF (p/3) over RF (p/3)
        where: "Table 7"
        claim: BRF (p/3), CPU time over RF (p/3)
        printed: "slower"
        above: 1
      - measure: time BRF (p/3) over BART2
        where: "Table 7"
        claim: BRF (p/3), CPU time over BART2
        printed: "faster"
        below: 1
        note: The paper gives no sizes for its timed models; these are the grid's.

  - data: unit 200 x 1000
    otherwise: The run is not of the paper's size, 200 rows by 1,000 columns.
    claims:
      - measure: unit rmse complete BRF (sqrt p)
        where: "Table 2"
        claim: RMSE of BRF (sqrt p), complete cases
        printed: "24.33"
        margin: 2.43
        note: On this scale y has a standard deviation of about 3.
      - measure: unit BRF (sqrt p) against RF (sqrt p)
        where: "Abstract"
        claim: RMSE of BRF (sqrt p) relative to RF (sqrt p), imputed cases
        printed: "15 to 20% lower"
        between: [-0.20, -0.15]
        margin: 0.05
      - measure: unit BRF (sqrt p) against BART2
        where: "Abstract"
        claim: RMSE of BRF (sqrt p) relative to BART2, imputed cases
        printed: "15 to 20% lower"
        between: [-0.20, -0.15]
        margin: 0.05
      - measure: unit BRF (p/3) against RF (p/3)
        where: "Abstract"
        claim: RMSE of BRF (p/3) relative to RF (p/3), imputed cases
        printed: "15 to 20% lower"
        between: [-0.20, -0.15]
        margin: 0.05
      - measure: unit BRF (p/3) against BART2
        where: "Abstract"
        claim: RMSE of BRF (p/3) relative to BART2, imputed cases
        printed: "15 to 20% lower"
        between: [-0.20, -0.15]
        margin: 0.05

  - data: theory
    otherwise: The simulations span too little to show a rate, which takes three sizes, and eight times the smallest.
    claims:
      - measure: far draws
        where: "5.5"
        claim: Share of draws further than 0.25 from the truth, at our most rows
        printed: "vanishes exponentially"
        below: 0.05
        note: The claim is about a limit, and its constant is not given.
      - measure: oracle by rows
        where: "5.5"
        claim: Power of the rows in the distance from the complete-data forest
        printed: "-0.5"
        margin: 0.1
      - measure: oracle by imputations
        where: "5.5"
        claim: Power of the imputations in the distance from the complete-data forest
        printed: "-0.5"
        margin: 0.1
      - measure: noise splits
        where: "5.5"
        claim: Power of the columns in the splits on an irrelevant one
        printed: "-1"
        between: [-1.1, -0.9]
        margin: 0
      - measure: noise used
        where: "5.5"
        claim: Change with more rows in the share of irrelevant columns ever split on
        printed: "falls"
        below: 0

  - data: null
    otherwise: The paper does not describe its classification designs, so ours stand in.
    claims:
      - measure: binary error_rate complete BRF (sqrt p)
        where: "Table 3"
        claim: Error rate of BRF (sqrt p), complete cases
        printed: "0.050"
      - measure: binary error_rate complete RF (sqrt p)
        where: "Table 3"
        claim: Error rate of RF (sqrt p), complete cases
        printed: "0.050"
      - measure: binary error_rate complete BART2
        where: "Table 3"
        claim: BART2's error rate, complete cases
        printed: "0.050 to 0.100"
        between: [0.050, 0.100]
      - measure: binary error_rate imputed BRF (sqrt p)
        where: "Table 3"
        claim: Error rate of BRF (sqrt p), imputed cases
        printed: "0.050 to 0.100"
        between: [0.050, 0.100]
      - measure: binary error_rate imputed RF (sqrt p)
        where: "Table 3"
        claim: Error rate of RF (sqrt p), imputed cases
        printed: "0.050 to 0.075"
        between: [0.050, 0.075]
      - measure: binary error_rate imputed BART2
        where: "Table 3"
        claim: BART2's error rate, imputed cases
        printed: "0.050 to 0.100"
        between: [0.050, 0.100]
      - measure: binary error_rate deleted BRF (sqrt p)
        where: "Table 3"
        claim: Error rate of BRF (sqrt p), deleted cases
        printed: "0.063 to 0.333"
        between: [0.063, 0.333]
      - measure: binary error_rate deleted RF (sqrt p)
        where: "Table 3"
        claim: Error rate of RF (sqrt p), deleted cases
        printed: "0.031 to 0.226"
        between: [0.031, 0.226]
      - measure: binary error_rate deleted BART2
        where: "Table 3"
        claim: BART2's error rate, deleted cases
        printed: "0.061 to 0.333"
        between: [0.061, 0.333]
      - measure: binary f1 complete BRF (sqrt p)
        where: "Table 4"
        claim: F1 of BRF (sqrt p), complete cases
        printed: "0.954"
      - measure: binary f1 complete RF (sqrt p)
        where: "Table 4"
        claim: F1 of RF (sqrt p), complete cases
        printed: "0.954"
      - measure: binary f1 complete BART2
        where: "Table 4"
        claim: BART2's F1, complete cases
        printed: "0.910 to 0.954"
        between: [0.910, 0.954]
      - measure: binary f1 imputed BRF (sqrt p)
        where: "Table 4"
        claim: F1 of BRF (sqrt p), imputed cases
        printed: "0.905 to 0.954"
        between: [0.905, 0.954]
      - measure: binary f1 imputed RF (sqrt p)
        where: "Table 4"
        claim: F1 of RF (sqrt p), imputed cases
        printed: "0.932 to 0.954"
        between: [0.932, 0.954]
      - measure: binary f1 imputed BART2
        where: "Table 4"
        claim: BART2's F1, imputed cases
        printed: "0.905 to 0.954"
        between: [0.905, 0.954]
      - measure: binary f1 deleted BRF (sqrt p)
        where: "Table 4"
        claim: F1 of BRF (sqrt p), deleted cases
        printed: "0.682 to 0.942"
        between: [0.682, 0.942]
      - measure: binary f1 deleted RF (sqrt p)
        where: "Table 4"
        claim: F1 of RF (sqrt p), deleted cases
        printed: "0.783 to 0.971"
        between: [0.783, 0.971]
      - measure: binary f1 deleted BART2
        where: "Table 4"
        claim: BART2's F1, deleted cases
        printed: "0.682 to 0.942"
        between: [0.682, 0.942]
      - measure: multiclass error_rate complete BRF (sqrt p)
        where: "Table 5"
        claim: Error rate of BRF (sqrt p), complete cases
        printed: "0.067 to 0.100"
        between: [0.067, 0.100]
      - measure: multiclass error_rate complete RF (sqrt p)
        where: "Table 5"
        claim: Error rate of RF (sqrt p), complete cases
        printed: "0.100"
      - measure: multiclass error_rate imputed BRF (sqrt p)
        where: "Table 5"
        claim: Error rate of BRF (sqrt p), imputed cases
        printed: "0.083 to 0.133"
        between: [0.083, 0.133]
      - measure: multiclass error_rate imputed RF (sqrt p)
        where: "Table 5"
        claim: Error rate of RF (sqrt p), imputed cases
        printed: "0.067 to 0.117"
        between: [0.067, 0.117]
      - measure: multiclass error_rate deleted BRF (sqrt p)
        where: "Table 5"
        claim: Error rate of BRF (sqrt p), deleted cases
        printed: "0.086 to 0.464"
        between: [0.086, 0.464]
      - measure: multiclass error_rate deleted RF (sqrt p)
        where: "Table 5"
        claim: Error rate of RF (sqrt p), deleted cases
        printed: "0.070 to 0.464"
        between: [0.070, 0.464]
      - measure: multiclass f1 complete BRF (sqrt p)
        where: "Table 6"
        claim: F1 of BRF (sqrt p), complete cases
        printed: "0.900 to 0.933"
        between: [0.900, 0.933]
      - measure: multiclass f1 complete RF (sqrt p)
        where: "Table 6"
        claim: F1 of RF (sqrt p), complete cases
        printed: "0.900"
      - measure: multiclass f1 imputed BRF (sqrt p)
        where: "Table 6"
        claim: F1 of BRF (sqrt p), imputed cases
        printed: "0.867 to 0.917"
        between: [0.867, 0.917]
      - measure: multiclass f1 imputed RF (sqrt p)
        where: "Table 6"
        claim: F1 of RF (sqrt p), imputed cases
        printed: "0.883 to 0.933"
        between: [0.883, 0.933]
      - measure: multiclass f1 deleted BRF (sqrt p)
        where: "Table 6"
        claim: F1 of BRF (sqrt p), deleted cases
        printed: "0.536 to 0.914"
        between: [0.536, 0.914]
      - measure: multiclass f1 deleted RF (sqrt p)
        where: "Table 6"
        claim: F1 of RF (sqrt p), deleted cases
        printed: "0.536 to 0.930"
        between: [0.536, 0.930]

  - data: null
    otherwise: The paper timed R on another machine, and our models are smaller.
    claims:
      - measure: seconds BRF (sqrt p)
        where: "Table 7"
        claim: Seconds for BRF (sqrt p)
        printed: "1.17 to 2.40"
        between: [1.17, 2.40]
      - measure: seconds RF (sqrt p)
        where: "Table 7"
        claim: Seconds for RF (sqrt p)
        printed: "0.41 to 0.44"
        between: [0.41, 0.44]
      - measure: seconds BART2
        where: "Table 7"
        claim: Seconds for BART2
        printed: "5.92 to 6.51"
        between: [5.92, 6.51]

# Ensemble Modeling with a Bayesian Maximal Information Coefficient-Based Model of Bayesian
# Predictions on Uncertainty Data
bmic:
  - data: null
    otherwise: The paper does not publish its prices, and names neither its target nor its labels.
    claims:
      - measure: training BMIC
        where: "Table 2"
        claim: "BMIC: training accuracy (%)"
        printed: "91.42"
      - measure: training BNN
        where: "Table 2"
        claim: "BNN: training accuracy (%)"
        printed: "92.59"
        note: No count of 105 training months gives this figure; 25 of the 27 test months do.
      - measure: training PBN
        where: "Table 2"
        claim: "PBN: training accuracy (%)"
        printed: "92.59"
        note: No count of 105 training months gives this figure; 25 of the 27 test months do.
      - measure: training BMIC + BNN
        where: "Table 2"
        claim: "BMIC + BNN: training accuracy (%)"
        printed: "92.59"
        note: No count of 105 training months gives this figure; 25 of the 27 test months do.
      - measure: training BMIC + PBN
        where: "Table 2"
        claim: "BMIC + PBN: training accuracy (%)"
        printed: "92.59"
        note: No count of 105 training months gives this figure; 25 of the 27 test months do.
      - measure: training BMIC + logistic regression
        where: "Table 2"
        claim: "BMIC + logistic regression: training accuracy (%)"
        printed: "94.29"
      - measure: training BMIC + SVM
        where: "Table 2"
        claim: "BMIC + SVM: training accuracy (%)"
        printed: "92.38"
      - measure: training BMIC + random forest
        where: "Table 2"
        claim: "BMIC + random forest: training accuracy (%)"
        printed: "94.29"
      - measure: training BMIC + neural net
        where: "Table 2"
        claim: "BMIC + neural net: training accuracy (%)"
        printed: "93.33"
      - measure: training BMIC + XGBoost
        where: "Table 2"
        claim: "BMIC + XGBoost: training accuracy (%)"
        printed: "95.24"
      - measure: training BMIC + KNN
        where: "Table 2"
        claim: "BMIC + KNN: training accuracy (%)"
        printed: "91.43"
      - measure: training BMIC + naive Bayes
        where: "Table 2"
        claim: "BMIC + naive Bayes: training accuracy (%)"
        printed: "91.43"
      - measure: training BMIC + decision tree
        where: "Table 2"
        claim: "BMIC + decision tree: training accuracy (%)"
        printed: "97.14"
      - measure: test BMIC
        where: "Table 3"
        claim: "BMIC: test accuracy (%)"
        printed: "92.58"
      - measure: test BNN
        where: "Table 3"
        claim: "BNN: test accuracy (%)"
        printed: "92.58"
      - measure: test PBN
        where: "Table 3"
        claim: "PBN: test accuracy (%)"
        printed: "92.58"
      - measure: test BMIC + BNN
        where: "Table 3"
        claim: "BMIC + BNN: test accuracy (%)"
        printed: "92.59"
      - measure: test BMIC + PBN
        where: "Table 3"
        claim: "BMIC + PBN: test accuracy (%)"
        printed: "92.59"
      - measure: test BMIC + logistic regression
        where: "Table 3"
        claim: "BMIC + logistic regression: test accuracy (%)"
        printed: "92.59"
      - measure: test BMIC + SVM
        where: "Table 3"
        claim: "BMIC + SVM: test accuracy (%)"
        printed: "96.3"
      - measure: test BMIC + random forest
        where: "Table 3"
        claim: "BMIC + random forest: test accuracy (%)"
        printed: "96.3"
      - measure: test BMIC + neural net
        where: "Table 3"
        claim: "BMIC + neural net: test accuracy (%)"
        printed: "96.3"
      - measure: test BMIC + XGBoost
        where: "Table 3"
        claim: "BMIC + XGBoost: test accuracy (%)"
        printed: "96.3"
      - measure: test BMIC + KNN
        where: "Table 3"
        claim: "BMIC + KNN: test accuracy (%)"
        printed: "77.77"
      - measure: test BMIC + naive Bayes
        where: "Table 3"
        claim: "BMIC + naive Bayes: test accuracy (%)"
        printed: "74.1"
      - measure: test BMIC + decision tree
        where: "Table 3"
        claim: "BMIC + decision tree: test accuracy (%)"
        printed: "59.26"
      - measure: gain SVM
        where: "4"
        claim: "BMIC + SVM is more accurate than BMIC (points)"
        printed: "96.3 against 92.58"
        above: 0
        note: The printed gain is one test month of 27.
      - measure: gain random forest
        where: "4"
        claim: "BMIC + random forest is more accurate than BMIC (points)"
        printed: "96.3 against 92.58"
        above: 0
        note: The printed gain is one test month of 27.
      - measure: gain neural net
        where: "4"
        claim: "BMIC + neural net is more accurate than BMIC (points)"
        printed: "96.3 against 92.58"
        above: 0
        note: The printed gain is one test month of 27.
      - measure: gain XGBoost
        where: "4"
        claim: "BMIC + XGBoost is more accurate than BMIC (points)"
        printed: "96.3 against 92.58"
        above: 0
        note: The printed gain is one test month of 27.
      - measure: gain KNN
        where: "4"
        claim: "BMIC + KNN is less accurate than BMIC (points)"
        printed: "77.77 against 92.58"
        below: 0
      - measure: gain naive Bayes
        where: "4"
        claim: "BMIC + naive Bayes is less accurate than BMIC (points)"
        printed: "74.1 against 92.58"
        below: 0
      - measure: gain decision tree
        where: "4"
        claim: "BMIC + decision tree is less accurate than BMIC (points)"
        printed: "59.26 against 92.58"
        below: 0
