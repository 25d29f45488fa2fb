"""CTGAN (Xu, Skoularidou, Cuesta-Infante and Veeramachaneni, 2019), written for speed."""
