# Made-up prices. cbc_retic holds all of cbc, and one draw serves every test.
currency: USD
fees: {draw: 3}
free: [age, sex, diet]
tests:
  cbc: {cost: 12, measures: [hemoglobin, mcv, rdw], fee: draw}
  cbc_retic: {cost: 24, measures: [hemoglobin, mcv, rdw, reticulocyte_hb], fee: draw}
  iron_studies: {cost: 35, measures: [iron, tibc], fee: draw}
  b12: {cost: 30, fee: draw}
  metabolic: {cost: 15, measures: [creatinine, sodium], fee: draw}
