"""The main screen: four panes and the bars around them."""
