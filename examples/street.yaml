# Questions about the clothes in ordinary photos of people, each answer with a description.
# The names are those of Clothing Attributes (Chen, Gallagher and Girod, 2012).
subject: a person wearing clothes
questions:
  black: {yes: a person wearing black clothes}
  blue: {yes: a person wearing blue clothes}
  brown: {yes: a person wearing brown clothes}
  cyan: {yes: a person wearing light blue or turquoise clothes}
  gray: {yes: a person wearing gray clothes}
  green: {yes: a person wearing green clothes}
  purple: {yes: a person wearing purple clothes}
  red: {yes: a person wearing red clothes}
  white: {yes: a person wearing white clothes}
  yellow: {yes: a person wearing yellow clothes}
  many_colors: {yes: a person wearing multicolored clothes}
  pattern_floral: {yes: a person wearing clothes with a floral print}
  pattern_graphics: {yes: a person wearing a top with a printed graphic or logo}
  pattern_plaid: {yes: a person wearing plaid clothes}
  pattern_spot: {yes: a person wearing polka dot clothes}
  pattern_stripe: {yes: a person wearing striped clothes}
  pattern_solid:
    yes: a person wearing plain clothes in a solid color
    no: a person wearing patterned clothes
  collar:
    yes: a person wearing a collared shirt or a jacket with lapels
    no: a person wearing a collarless top, t-shirt or dress
  placket:
    yes: a person wearing a buttoned shirt, jacket or coat that opens down the front
    no: a person wearing a pullover, t-shirt or dress without buttons
  necktie:
    yes: a person wearing a necktie
    no: a person with an open collar or a bare neck
  scarf:
    yes: a person wearing a scarf around the neck
    no: a person with a collar or a bare neck
  garment:
    options:
      dress: a person wearing a dress
      outerwear: a person wearing a coat or a jacket
      shirt: a person wearing a button-up shirt
      suit: a person wearing a suit
      sweater: a person wearing a knitted sweater
      t-shirt: a person wearing a t-shirt
      tank top: a person wearing a tank top
  neckline:
    options:
      round: a person wearing a top with a round crew neck
      v-shape: a person wearing a v-neck top, an open collar or lapels
      other: a person wearing a turtleneck, a strapless top or a square neckline
  sleeves:
    options:
      long sleeves: a person wearing long sleeves
      short sleeves: a person wearing short sleeves
      no sleeves: a person wearing a sleeveless top with bare shoulders
