"""The methods that have a short name. A head's module is imported only when it is used."""

HEADS: dict[str, str | type] = {
    "prototypes": "lowshot.heads.prototypes:Prototypes",
    "text": "lowshot.heads.class_names:ClassNames",
    "fusion": "lowshot.heads.fusion.head:Fusion",
    "fusion-visual": "lowshot.heads.fusion.head:FusionVisual",
    "fusion-learned": "lowshot.heads.fusion.learned:FusionLearned",
    "fusion-transductive": "lowshot.heads.fusion.transductive:FusionTransductive",
    "fusion-visual-transductive": "lowshot.heads.fusion.transductive:FusionVisualTransductive",
    "cada-vae": "lowshot.heads.cada_vae.head:CadaVae",
    "ss-cada-vae": "lowshot.heads.cada_vae.head:SsCadaVae",
    "wti": "lowshot.heads.wti.head:Wti",
    "token-wise": "lowshot.heads.wti.head:TokenWise",
    "mean-pooled": "lowshot.heads.wti.head:MeanPooled",
    "cross-modal-probe": "lowshot.heads.probe:CrossModalProbe",
    "tip-adapter": "lowshot.heads.tip_adapter:TipAdapter",
    "bi-mhm": "lowshot.heads.alignment:BiMhm",
    "otam": "lowshot.heads.alignment:Otam",
    "resnext": "lowshot.heads.resnext.head:ResNext",
    "pose-kernel": "lowshot.heads.pose_statistics:PoseKernel",
    "pose-trees": "lowshot.heads.pose_statistics:PoseTrees",
}
