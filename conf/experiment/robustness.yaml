# Every kind of attack at 10 %, with those that are aimed at the defenses.
grids:
  - dataset=cora,citeseer,cora_ml,polblogs attack=random,dice,meta_margin,meta_pgd defense=gcn
  - dataset=cora,citeseer,cora_ml,polblogs attack=none,minmax,meta,grad,prbcd,self_training defense=mlp,gcn,gcn_svd,gnnguard,rege_d,rege_plus runs=3
  - dataset=cora,citeseer,cora_ml,polblogs attack=meta attack.spare_training_nodes=true defense=mlp,gcn,gcn_svd,gnnguard,rege_d,rege_plus runs=3
  - dataset=cora,citeseer,cora_ml,polblogs attack=prbcd attack.threat=transfer,evasion defense=mlp,gcn,gcn_svd,gnnguard,rege_d,rege_plus runs=3
