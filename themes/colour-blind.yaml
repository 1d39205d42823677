# Blue against orange in place of green against red, after the Okabe-Ito palette.
name: colour-blind
dark: true
background: '#15171c'
surface: '#1d2027'
panel: '#30353f'
foreground: '#e4e6ea'
muted: '#939aa6'
primary: '#b8c4ff'
accent: '#cc79a7'
success: '#56b4e9'
warning: '#f0e442'
error: '#f08a3c'
