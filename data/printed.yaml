# The papers' printed figures: quotations, used only by the scoreboard.
# docs/reproduction.md states the rules that `printed`, `between`, `above` and `below` select.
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
      - measure: xor acceptance
        where: "3.1"
        claim: Share of proposals accepted
        printed: "0.12"
        note: The paper gives its step no unit; we read its variance of 2 on a column of range 1.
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
        claim: Proposals until the log likelihood settles
        printed: "about 300"
        between: [250, 350]
        note: If the paper counts one sample in 7 proposals here, its figure is 2,100.

  - data: heart
    otherwise: A stand-in replaces UCI Heart Failure.
    claims:
      - measure: heart accuracy
        where: "3.4"
        claim: Accuracy minus the forest's, in the condition where they differ most
        printed: "similar"
        between: [-0.01, 0.01]
      - measure: heart f1
        where: "3.4"
        claim: F1 minus the forest's, in the condition where they differ most
        printed: "similar"
        between: [-0.02, 0.02]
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
        claim: Accuracy minus the forest's, in the condition where they differ most
        printed: "similar"
        between: [-0.01, 0.01]
      - measure: credit f1
        where: "3.4"
        claim: F1 minus the forest's, in the condition where they differ most
        printed: "similar"
        between: [-0.02, 0.02]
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
