"""Results as people read them: the terminal's table, and self-contained pages.

Nothing is computed here from a model, a posterior or a rule. A page draws the record that
`grading.analysis.analyse` or `grading.fit_analysis.analyse_fit` gives it.

Every page is made with one small kit, so that all share a style:

    words     `number` (2e-6 never prints as 0.00), `duration`, `count`, `listing`, `clean`, `shorten`
    styles    `style_of(method)`: a fixed colour, dash and marker, told apart without colour too
    blocks    what a section holds: Text, Facts, Findings, Tabular (of text, Cell, Badge, Link), Figure
    drawing   `drawing()`, `canvas()` and `panel()`: from matplotlib to an embedded image
    page      `page(title, sections)` for the usual layout, `render(template)` for another

    with drawing():                                     # the house style, undone on leaving
        axes = canvas("rows", "error")                  # no pyplot, and no backend is chosen
        axes.plot(rows, errors, **style_of("ep").line)
        picture = panel(axes, "The error falls as rows are added.")
    figure = Figure("Error", "Lower is better.", [picture], [Key("ep", style_of("ep"))])
    html = page("A study", [Section("Results", ["A paragraph.", figure])], kicker="study")

All text is escaped, unless it is `markupsafe.Markup`. A panel is about as wide as a phone, and a
figure's panels reflow, so draw several small ones rather than one wide one. Titles and legends are
HTML. A template of one's own extends base.html, fills the blocks `content`, and if need be `head`,
and may import kit.html for the macros `show(block)`, `badge(verdict)` and `legend(keys)`.

This module, `words` and `terminal` import neither matplotlib nor ArviZ.
"""
